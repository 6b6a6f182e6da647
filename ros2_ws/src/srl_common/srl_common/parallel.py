"""Runs independent jobs: in processes on this machine, or on a cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from srl_common.executor import Executor, in_use, run_in_worker, using


class _Processes(Executor):
    def map[Result](self, jobs: Sequence[Callable[[], Result]], heavy: bool) -> Iterable[Result]:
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


def executor() -> Executor:
    return in_use.get() or _Processes()


def run_jobs[Result](
    jobs: Sequence[Callable[[], Result]], label: str, heavy: bool = False
) -> list[Result]:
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

    with connect(scheduler, out) as cluster, using(cluster):
        yield


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
