"""Two threads that each have half of torch's cores.

A small model's operations are short, and cores that share each one spend long in waiting for one
another. Two halves that do separate work wait less.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import TypeVar

import torch

_A = TypeVar("_A")
_B = TypeVar("_B")


class Lane:
    """The calling thread, with all its cores."""

    def map(self, work: Callable[[_A], _B], items: Iterable[_A]) -> list[_B]:
        return [work(item) for item in items]


class TwoLanes(Lane):
    @staticmethod
    def possible() -> bool:
        """Only OpenMP keeps a count of cores for each thread."""
        return torch.backends.openmp.is_available() and torch.get_num_threads() % 2 == 0

    def __init__(self) -> None:
        cores, both = torch.get_num_threads(), Barrier(2)

        def take_half(_: object) -> None:
            torch.get_num_threads()  # A thread's first call into torch resets its count.
            torch.set_num_threads(cores // 2)
            both.wait()

        self._pool = ThreadPoolExecutor(2, thread_name_prefix="textjury-lane")
        self.map(take_half, range(2))
        torch.set_num_threads(cores)  # The latest count is also that of every new thread.

    def map(self, work: Callable[[_A], _B], items: Iterable[_A]) -> list[_B]:
        return list(self._pool.map(torch.inference_mode()(work), items))
