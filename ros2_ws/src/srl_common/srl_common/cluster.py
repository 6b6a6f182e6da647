"""Jobs on a Dask cluster whose workers see the same files as this process."""

import logging
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

from distributed import Client, KilledWorker

from srl_common.errors import SrlError
from srl_common.executor import Executor, run_in_worker
from srl_common.files import PARTIAL

CONNECT_TIMEOUT_S = 10

logger = logging.getLogger(__name__)
# Jobs seed Keras, redirect output and change directory, all of which a process has only once.
_one_job_at_a_time = threading.Lock()


class Cluster(Executor):
    """`proof` is a file that a worker must see before it is trusted with a job."""

    is_remote = True

    def __init__(self, client: Client, proof: Path) -> None:
        self._client, self._proof = client, proof

    def machines(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def map[Result](self, jobs: Sequence[Callable[[], Result]], heavy: bool) -> Iterator[Result]:
        if jobs and not self._client.nthreads():
            logger.warning('The cluster has no workers yet: waiting for one.')
        place = (Path.cwd(), self._proof)
        futures = [self._client.submit(_run, job, *place, pure=False) for job in jobs]
        try:
            yield from (future.result() for future in futures)
        except KilledWorker as error:
            raise SrlError(
                f'a job ended every worker that took it, last {error.last_worker.address}: '
                'give the workers more memory, and run the command again'
            ) from None


@contextmanager
def connect(scheduler: str, out: Path) -> Iterator[Cluster]:
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SrlError(
            f'no Dask scheduler answers at {scheduler} ({error}): give the address that '
            '`dask scheduler` prints'
        ) from None
    with client:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(suffix=PARTIAL, dir=out) as proof:
            yield Cluster(client, Path(proof.name).absolute())


def _run[Result](job: Callable[[], Result], directory: Path, proof: Path) -> Result:
    for path, shared in ((proof, proof.parent), (directory, directory)):
        if not path.exists():
            raise SrlError(f'a worker cannot see {shared}: work on a file system that all share')
    with _one_job_at_a_time, chdir(directory):
        return run_in_worker(job)
