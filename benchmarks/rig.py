"""`catch_real` in real time against the simulator as a stand-in for hardware.

Usage: rig.py clean|rig|differential|kill [THROWS]

`clean` feeds it the simulator's own stream; the others go through stand_in_camera.py.
"""

import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from common import SRL, rate, srl, table
from geometry_msgs.msg import PointStamped, TwistStamped
from sensor_msgs.msg import CameraInfo
from stand_in_camera import CLOCK_OFFSET_S

from srl.launches import environment
from srl_common.ros import LOSSLESS
from srl_common.stamps import to_seconds
from srl_sim.scene import load_scene
from srl_tasks.catching.pairing import limits_for

SEED = 41


class Rig:
    """The processes, and a node that notes when each message of interest arrives."""

    def __init__(
        self, mode: str, throws: int, scene: Path | None, model: object, cleanup: ExitStack
    ) -> None:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._cleanup, self.outcomes_log = cleanup, folder / 'sim.log'
        self.offset_s = 0.0 if mode == 'clean' else CLOCK_OFFSET_S
        self.scene, parameters = scene or _reference_scene(mode, folder), folder / 'params.yaml'
        limits = limits_for(load_scene(self.scene)).model_dump() | {'enabled': True}
        limits |= {'use_tf2': False, 'clock_offset_s': self.offset_s}
        parameters.write_text(json.dumps({'catcher': {'ros__parameters': limits}}))

        rclpy.init()
        self._node = rclpy.create_node('observer')
        self._executor = rclpy.executors.SingleThreadedExecutor()
        self._executor.add_node(self._node)
        cleanup.callback(self._executor.shutdown)
        self.frames = self._listen(CameraInfo, 'camera/camera_info')
        self.points = self._listen(PointStamped, 'landing_point')
        self.touchdowns = self._listen(PointStamped, 'touchdown')
        self.commands = self._listen(TwistStamped, 'cmd_vel') if mode == 'kill' else []

        camera = 'camera/image_raw' if mode == 'clean' else 'rig/image/compressed'
        arguments = [f'model:={model}', f'camera:={camera}', f'params_file:={parameters}']
        # A simulator that falls behind the wall clock would look like a late camera.
        arguments.append('use_sim_time:=true')
        self.launch = self._start([*SRL, 'launch', 'catch_real', *arguments])
        if mode != 'clean':
            self.start_camera()
        self.wait_until(lambda: self._node.count_publishers('landing_point'))
        values = {'scene': self.scene, 'seed': SEED, 'throws': throws}
        values['wait_for'] = 'catcher,encoder' if mode == 'clean' else 'catcher,camera'
        command = [sys.executable, '-m', 'srl_sim.node', '--ros-args']
        command += [part for key, value in values.items() for part in ('-p', f'{key}:={value}')]
        self.sim = self._start(command, stderr=cleanup.enter_context(self.outcomes_log.open('w')))

    def start_camera(self) -> None:
        self.camera = self._start(
            [sys.executable, str(Path(__file__).with_name('stand_in_camera.py'))]
        )

    def outcomes(self) -> list[str]:
        lines = self.outcomes_log.read_text().splitlines()
        return [line.split()[-1] for line in lines if ': Throw ' in line]

    def wait_until(self, condition: Callable[[], Any]) -> None:
        while not condition():
            assert self.launch.poll() is None, 'the launch has ended'
            self._executor.spin_once(0.05)

    def _start(self, command: list[str], **options: Any) -> psutil.Popen:
        process = self._cleanup.enter_context(psutil.Popen(command, **options))
        self._cleanup.callback(lambda: process.poll() is None and process.terminate())
        return process

    def _listen(self, kind: Any, topic: str) -> list[tuple[float, Any]]:
        heard: list[tuple[float, Any]] = []
        self._node.create_subscription(
            kind, topic, lambda m: heard.append((time.monotonic(), m)), LOSSLESS
        )
        return heard


def _reference_scene(mode: str, folder: Path) -> Path:
    settings: dict[str, Any] = {'base': 'distractor'}
    if mode != 'clean':
        settings |= {'camera': {'slowest_hz': 20, 'supersampling': 1}, 'window': {'size_px': 480}}
    if mode == 'differential':
        settings['robot'] = {'drive': 'differential'}
    (folder / 'scene.yaml').write_text(json.dumps(settings))
    return folder / 'scene.yaml'


@contextmanager
def started(
    mode: str, throws: int, scene: Path | None = None, model: object = 'default'
) -> Iterator[Rig]:
    os.environ['FASTRTPS_DEFAULT_PROFILES_FILE'] = environment()['FASTRTPS_DEFAULT_PROFILES_FILE']
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    with ExitStack() as cleanup:
        yield Rig(mode, throws, scene, model, cleanup)


def catch(rig: Rig, throws: int) -> dict[str, Any]:
    scene = load_scene(rig.scene)
    processes = [rig.sim, *rig.launch.children()]
    memory_mb = []
    for landed in (throws // 5, throws):
        rig.wait_until(lambda landed=landed: len(rig.touchdowns) >= landed)
        memory_mb.append(
            ' + '.join(str(process.memory_info().rss // 2**20) for process in processes)
        )
    rig.wait_until(lambda: rig.sim.poll() is not None)

    frame_arrivals_s, frame_stamps_s = np.array(
        [(at, to_seconds(m.header.stamp)) for at, m in rig.frames]
    ).T
    arrivals_s, stamps_s = np.array(
        [(at, to_seconds(m.header.stamp) - rig.offset_s) for at, m in rig.points]
    ).T
    delays_ms = 1e3 * (arrivals_s - np.interp(stamps_s, frame_stamps_s, frame_arrivals_s))
    errors = []
    for _, touchdown in rig.touchdowns:
        misses_s = np.abs(to_seconds(touchdown.header.stamp) - scene.scored_lead_s - stamps_s)
        point, truth = rig.points[misses_s.argmin()][1].point, touchdown.point
        if misses_s.min() < 0.1:
            errors.append(math.dist((point.x, point.y), (truth.x, truth.y)))
    fifths = np.array_split(delays_ms, 5)
    return {
        'caught': f'{rig.outcomes().count("basket")} of {throws}',
        f'mean error ({scene.unit})': float(np.mean(errors)),
        'unpredicted': throws - len(errors),
        'speed of time': float(np.ptp(frame_stamps_s) / np.ptp(frame_arrivals_s)),
        'early, late delay (ms)': f'{np.median(fifths[0]):.1f}, {np.median(fifths[-1]):.1f}',
        'early; late memory (MB)': '; '.join(memory_mb),
    }


def kill(rig: Rig) -> None:
    def speed() -> float:
        linear = rig.commands[-1][1].twist.linear if rig.commands else None
        return math.hypot(linear.x, linear.y) if linear else 0.0

    rows = []
    for name in ('camera', 'encoder'):
        encoders = (p for p in rig.launch.children() if 'srl_encoder.node' in p.cmdline())
        victim = rig.camera if name == 'camera' else next(encoders)
        rig.wait_until(lambda: speed() == 0)
        rig.wait_until(lambda: speed() > 5)
        victim.kill()
        killed_s = time.monotonic()
        rig.wait_until(lambda: speed() == 0)
        stop_s = rig.commands[-1][0] - killed_s
        if name == 'camera':
            rig.start_camera()
        rig.wait_until(lambda: speed() > 0)
        resumed_s = time.monotonic() - killed_s
        first = len(rig.touchdowns) + 1
        rig.wait_until(lambda first=first: len(rig.outcomes()) >= first + 3)
        rows.append(
            {
                'killed': name,
                'zero command after (s)': stop_s,
                'driving again after (s)': resumed_s,
                'the next three whole throws': ', '.join(rig.outcomes()[first:]),
            }
        )
    table(rows)


def main(mode: str, throws: int = 100) -> None:
    with started(mode, throws) as rig:
        if mode == 'kill':
            kill(rig)
            return
        table([catch(rig, throws)])
        loop = srl('catch', '--scene', rig.scene, '--throws', throws, '--seed', SEED)
        truth = loop['baselines']['true_landing_point']
        print(f'Without ROS: {rate(loop)}; with the true landing point: {rate(truth)}.')


if __name__ == '__main__':
    main(sys.argv[1], *map(int, sys.argv[2:]))
