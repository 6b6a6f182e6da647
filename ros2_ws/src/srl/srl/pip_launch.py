"""Runs a launch from `launches` as plain processes, where there is no `ros2 launch`."""

import itertools
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from srl.launches import MODULES, Launch, NodeSpec, environment
from srl_common.errors import SrlError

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
    with tempfile.TemporaryDirectory() as folder:

        def start(node: NodeSpec) -> None:
            processes[node.name] = subprocess.Popen(
                _command(launch, node, Path(folder)),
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
                elif status == 0:
                    break
                elif status < 0 and node.respawn:
                    logger.warning('The %s node was killed: starting it again.', node.name)
                    start(node)
                else:
                    cause = 'see its message above' if status > 0 else signal.strsignal(-status)
                    raise SrlError(f'the {node.name} node failed: {cause}')
        finally:
            _stop(list(processes.values()))


def _command(launch: Launch, node: NodeSpec, folder: Path) -> list[str]:
    parameters = folder / f'{node.name}.yaml'
    # Written as JSON, whose quotes keep a name such as "007" or "on" a string.
    values = json.dumps(node.parameters, ensure_ascii=False)
    parameters.write_text(f'/**:\n  ros__parameters: {values}\n', encoding='utf-8')
    remappings = node.remappings | {'__ns': '/' + launch.namespace.strip('/')}
    return [
        *(sys.executable, '-P', '-m', MODULES[node.name], '--ros-args'),
        *('--params-file', str(parameters), '--log-level', launch.log_level),
        *(part for name, to in remappings.items() for part in ('--remap', f'{name}:={to}')),
    ]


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
