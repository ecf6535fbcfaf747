"""Worker processes on one machine, through joblib.

This uses joblib's executor and not `Parallel`, whose finished results pile up without bound
behind one slow text.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import BrokenExecutor, Future

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.result import Result
from textjury.ensembles.corpus.chunks import AHEAD, Build, Reply, Worker, chunked

_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")

_worker: Worker


def in_processes(
    build: Build, jobs: int, documents: Iterable[Document]
) -> Generator[Result, None, None]:
    """Results in input order, from `jobs` processes that each load the models once."""
    share = str(max(1, cpu_count(only_physical_cores=True) // jobs))
    pool = ProcessPoolExecutor(
        jobs,
        initializer=_begin,
        initargs=(build, os.getpid()),
        env={name: os.environ.get(name, share) for name in _THREADS},
    )
    running: deque[Future[Reply]] = deque()
    try:
        # The first task starts the workers. They inherit deafness to Ctrl-C, and are ended below.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            pool.submit(os.getpid)
        finally:
            signal.signal(signal.SIGINT, handler)
        for chunk in chunked(documents, jobs):
            running.append(pool.submit(_judge, chunk))
            while running and (len(running) >= AHEAD * jobs or running[0].done()):
                yield from running.popleft().result().unwrap()
        while running:
            yield from running.popleft().result().unwrap()
    except BrokenExecutor as error:
        raise SetupError(
            "a worker process died, perhaps for lack of memory; run the command again, "
            "with fewer --jobs if it was memory"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _begin(build: Build, parent: int) -> None:
    global _worker
    _worker = Worker(build)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def _follow(parent: int) -> None:
    """A parent that is killed cannot end its workers, and each holds a model."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _judge(chunk: list[Document]) -> Reply:
    return _worker.judge(chunk)
