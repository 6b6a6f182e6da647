"""What runs jobs, and which one is in use. Processes and clusters both build on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar


class Executor:
    """Runs jobs one after another, in this process. Subclasses spread them out."""

    is_remote = False

    def machines(self) -> int:
        """How many jobs can run at once if each takes all the cores it finds."""
        return 1

    def map[Result](self, jobs: Sequence[Callable[[], Result]], heavy: bool) -> Iterable[Result]:
        return (job() for job in jobs)


in_use: ContextVar[Executor | None] = ContextVar('executor', default=None)


@contextmanager
def using(chosen: Executor) -> Iterator[None]:
    token = in_use.set(chosen)
    try:
        yield
    finally:
        in_use.reset(token)


def run_in_worker[Result](job: Callable[[], Result]) -> Result:
    """The other cores are taken, so a job's own jobs run in place."""
    with using(Executor()):
        return job()
