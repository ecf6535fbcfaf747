from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from textjury.plugins.backends.lanes import TwoLanes

pytestmark = pytest.mark.skipif(not torch.backends.openmp.is_available(), reason="needs OpenMP")


@pytest.fixture(autouse=True)
def four_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


def test_lanes_have_half_the_cores_and_other_threads_keep_all():
    lanes = TwoLanes()
    assert set(lanes.map(lambda _: torch.get_num_threads(), range(20))) == {2}
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 4


def test_results_keep_their_order_and_a_fault_reaches_the_caller():
    lanes = TwoLanes()
    assert lanes.map(lambda n: 12 // n, [1, 2, 3, 4]) == [12, 6, 4, 3]
    with pytest.raises(ZeroDivisionError):
        lanes.map(lambda n: 12 // n, [1, 0])


@pytest.mark.parametrize(("cores", "possible"), [(1, False), (2, True), (3, False)])
def test_no_core_is_left_over(cores, possible):
    torch.set_num_threads(cores)
    assert TwoLanes.possible() == possible
