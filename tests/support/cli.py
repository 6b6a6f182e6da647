"""Running `srl` as users do."""

import json
import subprocess
import sys
import time

import psutil

SRL = [sys.executable, '-P', '-m', 'srl']
started = []


def run(*arguments, **options):
    command = [*SRL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def figures(*arguments):
    result = run(*arguments, '--json')
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    """The one line that a failing command prints."""
    result = run(*arguments)
    assert result.returncode != 0
    assert 'Traceback' not in result.stderr
    return result.stderr.strip().splitlines()[-1]


def start(*arguments):
    """In a process group of its own, as in a terminal."""
    command = [*SRL, *map(str, arguments)]
    started.append(
        psutil.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
    )
    return started[-1]


def wait_until(condition, timeout_s=90):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, 'timed out'
        time.sleep(0.01)


def assert_ended(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(running, processes)), 20)
