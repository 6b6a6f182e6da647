"""Runs a launch from `launches` as plain processes, where there is no `ros2 launch`."""

import itertools
import logging
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

from srl.launches import MODULES, Launch, NodeSpec, environment

STOP_TIMEOUT_S = 10

logger = logging.getLogger(__name__)


def require_ros() -> None:
    """A missing ROS should be one early error, not one from each node."""
    if find_spec('rclpy') is None:
        raise ModuleNotFoundError(name='rclpy')


def run_launch(launch: Launch, stdout: int | None = None) -> None:
    """Return once a node has ended cleanly and the others are stopped."""
    require_ros()
    nodes = launch.nodes()
    processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(node: NodeSpec) -> None:
        processes[node.name] = subprocess.Popen(
            [
                *(sys.executable, '-P', '-m', MODULES[node.name], '--ros-args'),
                *('--remap', f'__ns:={launch.absolute_namespace}', '--log-level', launch.log_level),
                *node.ros_arguments(),
            ],
            env=os.environ | environment(),
            stdout=stdout,
            # Ctrl-C reaches only this process, which then stops the nodes.
            start_new_session=True,
        )

    try:
        for node in nodes:
            start(node)
        for node in itertools.cycle(nodes):
            status = processes[node.name].poll()
            if status is None:
                time.sleep(0.02)
            elif node.restarts_after(status):
                logger.warning('The %s node was killed: starting it again.', node.name)
                start(node)
            else:
                node.check_exit(status)
                break
    finally:
        _stop(list(processes.values()))
    for node in nodes:
        node.check_exit(processes[node.name].returncode, was_stopped=True)


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """With SIGTERM, which ends even a node that is still importing without a traceback."""
    for process in processes:
        process.send_signal(signal.SIGTERM)
    for process in processes:
        try:
            process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
