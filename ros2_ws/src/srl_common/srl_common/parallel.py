"""Runs independent jobs on all cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Result = TypeVar('Result')


def run_jobs(jobs: Sequence[Callable[[], Result]], label: str) -> list[Result]:
    """The results of `jobs`, in order, with a progress bar."""
    if len(jobs) < 2:
        return [job() for job in jobs]
    pool = Parallel(
        n_jobs=-1,
        return_as='generator',
        initializer=_follow,
        initargs=(os.getpid(),),
        idle_worker_timeout=10,
    )
    return list(tqdm(pool(delayed(job)() for job in jobs), label, len(jobs), disable=None))


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
