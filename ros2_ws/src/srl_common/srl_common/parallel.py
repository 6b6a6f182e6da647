"""Runs independent jobs: in processes on this machine, or on a cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Result = TypeVar('Result')


class Executor:
    """Runs jobs one after another, in this process. Subclasses spread them out."""

    is_remote = False

    def machines(self) -> int:
        """How many jobs can run at once if each takes all the cores it finds."""
        return 1

    def map(self, jobs: Sequence[Callable[[], Result]], heavy: bool) -> Iterable[Result]:
        return (job() for job in jobs)


class _Processes(Executor):
    def map(self, jobs: Sequence[Callable[[], Result]], heavy: bool) -> Iterable[Result]:
        if heavy or len(jobs) < 2:
            return super().map(jobs, heavy)
        # The pool takes a worker that has loaded TensorFlow for a leaking one, and replaces it.
        warnings.filterwarnings('ignore', 'A worker stopped while some jobs were given')
        pool = Parallel(
            n_jobs=-1,
            return_as='generator',
            initializer=_follow,
            initargs=(os.getpid(),),
            idle_worker_timeout=10,
        )
        return pool(delayed(run_in_worker)(job) for job in jobs)


_executor: ContextVar[Executor | None] = ContextVar('executor', default=None)


def executor() -> Executor:
    return _executor.get() or _Processes()


def run_jobs(jobs: Sequence[Callable[[], Result]], label: str, heavy: bool = False) -> list[Result]:
    """The results of `jobs`, in order. A `heavy` job fills a machine, and shows its own progress.

    A job may be run again after a worker dies, so it must write its files whole or not at all.
    """
    results = executor().map(jobs, heavy)
    return list(tqdm(results, label, len(jobs), disable=heavy or None))


@contextmanager
def running_on(scheduler: str | None, out: Path) -> Iterator[None]:
    """Send the jobs of this block, which write to `out`, to a Dask scheduler if one is named."""
    if scheduler is None:
        yield
        return
    from srl_common.cluster import connect

    with connect(scheduler, out) as cluster, _using(cluster):
        yield


def run_in_worker(job: Callable[[], Result]) -> Result:
    """The other cores are taken, so a job's own jobs run in place."""
    with _using(Executor()):
        return job()


@contextmanager
def _using(chosen: Executor) -> Iterator[None]:
    token = _executor.set(chosen)
    try:
        yield
    finally:
        _executor.reset(token)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
