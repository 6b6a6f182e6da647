import json
import os
import socket
import subprocess
import sys
from functools import partial

import pytest
from distributed import Client

from srl import SrlError
from srl_common import cluster
from srl_common.parallel import executor, run_jobs, running_on
from support import cli


class TwoWorkers:
    """A real scheduler and workers, on loopback, with no nanny to bring a killed one back."""

    def __init__(self, folder):
        self._folder, self.processes = folder, []
        self._start('scheduler', '--port', '0')
        cli.wait_until(
            lambda: (file := folder / 'address').exists() and file.read_text()[-1:] == '}'
        )
        self.address = json.loads((folder / 'address').read_text())['address']
        self.client = Client(self.address, set_as_default=False)

    def fill(self):
        for _ in range(2 - len(self.client.nthreads())):
            self._start('worker', '--no-nanny', '--nthreads', '1')
        self.client.wait_for_workers(2, timeout=60)

    def kill_a_busy_worker(self):
        def busy():
            return [name for name, jobs in self.client.processing().items() if jobs]

        cli.wait_until(busy)
        name = busy()[0]
        os.kill(self.client.run(os.getpid, workers=[name])[name], 9)

    def _start(self, *arguments):
        loopback = ('--host', '127.0.0.1', '--dashboard-address', '127.0.0.1:0', '--no-dashboard')
        command = [
            sys.executable,
            '-m',
            'dask',
            *arguments,
            *loopback,
            '--scheduler-file',
            'address',
        ]
        self.processes.append(
            subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL)
        )


@pytest.fixture(scope='module')
def dask(tmp_path_factory):
    two = TwoWorkers(tmp_path_factory.mktemp('cluster'))
    yield two
    two.client.close()
    for process in two.processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_workers_gives_the_local_dataset_and_widths(
    dask, throws, searched, tmp_path, monkeypatch
):
    def finish_despite_a_kill(*command):
        dask.fill()
        process = cli.start(*command, '--scheduler', dask.address, '--json')
        dask.kill_a_busy_worker()
        output, errors = process.communicate(timeout=280)
        assert process.returncode == 0, errors
        assert len(dask.client.nthreads()) == 1
        return json.loads(output)

    monkeypatch.chdir(tmp_path)
    finish_despite_a_kill('generate', 'distractor', '-o', 'data', '--throws', 500, '--seed', 11)
    files = [
        {path.name: path.read_bytes() for path in folder.iterdir()}
        for folder in (tmp_path / 'data', throws.path)
    ]
    assert files[0] == files[1]
    found = finish_despite_a_kill('search', 'data', '-o', 'model', '--tolerance', 3)
    local = [(probe.width, probe.passed) for probe in searched.probes]
    assert [(probe['width'], probe['passed']) for probe in found['probes']] == local
    # A worker's thread count changes the rounding, which training amplifies as another seed would.
    assert found['probes'][0]['errors']['mean'] < 2 * searched.probes[0].errors['mean']


@pytest.mark.slow
def test_a_worker_that_cannot_see_the_files_says_so(dask, tmp_path):
    dask.fill()
    with running_on(dask.address, tmp_path):
        assert executor().machines() == 2
        assert run_jobs([partial(pow, 2, n) for n in range(5)], 'Powers') == [1, 2, 4, 8, 16]
        (proof,) = tmp_path.iterdir()
        proof.rename(tmp_path / 'hidden')
        with pytest.raises(SrlError, match='a worker cannot see'):
            run_jobs([os.getpid], 'Blind')
        proof.touch()


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, 'CONNECT_TIMEOUT_S', 0.3)
    with socket.socket() as silent:
        silent.bind(('127.0.0.1', 0))
        address = f'tcp://127.0.0.1:{silent.getsockname()[1]}'
        with pytest.raises(SrlError, match=f'answers at {address}'), running_on(address, tmp_path):
            pass


def test_the_jobs_of_a_job_run_in_its_own_process():
    nested = partial(run_jobs, [os.getpid] * 3, 'Inner')
    assert [len(set(pids)) for pids in run_jobs([nested] * 2, 'Outer')] == [1, 1]
