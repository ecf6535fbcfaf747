"""The Ray Data pipeline. Import it only inside `ray_start.connected`.

The driver reads the input and feeds a queue, a few chunks ahead of the results. So workers need
no shared files, memory is flat, and one pool of actors serves the whole run.
"""

import logging
import pickle
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, DataContext, Datasource, ReadTask
from ray.data.block import BlockMetadata
from ray.exceptions import RayError
from ray.util.queue import Queue

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.result import Result
from textjury.ensembles.corpus.chunks import AHEAD, Build, Worker, chunked
from textjury.ensembles.corpus.placement import plan

_FIRST = "first"
_RETRIES = 3
"""Of a chunk whose actor died. A text that kills every actor must not do so for ever."""


def stream(
    build: Build, jobs: int | None, device: str, documents: Iterable[Document]
) -> Iterator[Result]:
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    cores = [node["Resources"].get("CPU", 0) for node in nodes if node["Alive"]]
    actors, needs = plan(jobs, device, cores, int(ray.cluster_resources().get("GPU", 0)))
    _configure(DataContext.get_current())
    queue = Queue(actor_options={"num_cpus": 0})
    queue.put(_FIRST)
    source = ray.data.read_datasource(_Feed(queue), override_num_blocks=1, num_cpus=0)
    replies = source.map_batches(
        _Actor,
        fn_constructor_args=(build,),
        batch_size=1,
        batch_format="pyarrow",
        compute=ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=2),
        max_task_retries=_RETRIES,
        **needs,
    )
    feed = chain(map(pickle.dumps, chunked(documents, actors)), [None])
    try:
        for chunk in islice(feed, AHEAD * actors):
            queue.put(chunk)
        for batch in replies.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for reply in batch["item"].to_pylist():
                yield from pickle.loads(reply).unwrap()
                for chunk in islice(feed, 1):
                    queue.put(chunk)
    except RayError as error:
        raise SetupError(
            f"Ray lost a worker and could not replace it ({type(error).__name__}); "
            "run the command again, with fewer --jobs if memory is short"
        ) from error


def _configure(context: DataContext) -> None:
    context.execution_options.preserve_order = True
    # Ray holds rows back until they fill a block, while the driver waits for them to send more.
    context.target_max_block_size = 1
    context.execution_no_progress_timeout_s = -1
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # `max_task_retries` is deprecated, and nothing else yet bounds the retries.
    warnings.filterwarnings("ignore", message="`ray_remote_args` is deprecated")


def _block(item: bytes) -> Any:
    return pa.table({"item": pa.array([item], pa.large_binary())})


def _drain(queue: Queue) -> Iterator[Any]:
    # Ray runs a lost task again, and a second reader would silently miss what the first took.
    if queue.get_nowait() != _FIRST:
        raise RuntimeError("the reader of the queue was lost")
    yield from map(_block, iter(queue.get, None))


class _Feed(Datasource):
    def __init__(self, queue: Queue) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._queue = queue

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *_: Any, **__: Any) -> list[ReadTask]:
        queue = self._queue
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ReadTask(lambda: _drain(queue), unknown)]


class _Actor:
    def __init__(self, build: Build) -> None:
        self._worker = Worker(build)

    def __call__(self, batch: Any) -> Any:
        [chunk] = batch["item"].to_pylist()
        return _block(pickle.dumps(self._worker.judge(pickle.loads(chunk))))
