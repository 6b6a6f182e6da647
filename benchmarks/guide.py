"""docs/robot.md from end to end, in a simulated room that is seen through the stand-in camera.

Usage: guide.py ROOM [STEP...] [--throws N]

ROOM names a file in rooms/. The steps are record, label, import, search, lockstep and rig; by
default, all. They keep their files in runs/guide/ROOM. One that is named is run again, and
otherwise one that has a result is skipped. `--throws` is for the two steps that catch.
"""

import argparse
import json
import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from shutil import rmtree
from typing import Any

import numpy as np
import rig
from common import ROOT, RUNS, SEED, srl
from stand_in_camera import CLOCK_OFFSET_S, DELAY_S, spoiled

from srl import Encoder
from srl_catcher.controller import Controller
from srl_common.images import decode
from srl_common.planar import STOP
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation
from srl_sim.world import World
from srl_tasks.catching.closed_loop import EXACT
from srl_tasks.catching.pairing import limits_for

sys.path.append(str(ROOT / 'tests'))
from support import recordings

RECORDED_THROWS = 50
# A label that is further than this from every touchdown is invented.
MAX_MISS_S = 0.15
# To save time, the lockstep step renders from only this long before each release.
WATCHED_S = 0.8


class Guide:
    def __init__(self, room: str, throws: int) -> None:
        self._room, self._throws = Path(__file__).with_name('rooms') / f'{room}.yaml', throws
        self._scene, self.folder = load_scene(self._room), RUNS / 'guide' / room
        names = 'throws', 'truth.csv', 'touchdowns.csv', 'data', 'model'
        self._bag, self._truth, self._labels, self._data, self._model = (
            self.folder / name for name in names
        )

    def record(self) -> dict[str, Any]:
        """The bag holds the camera, its info and odometry. The truth is kept beside it."""
        rng, truth = np.random.default_rng(SEED), []

        def messages(world: World) -> Iterator[tuple[str, Any, float]]:
            simulation, camera = Simulation(world, SEED, RECORDED_THROWS, wander=True), world.camera
            lens = self._scene.frame_px, camera.matrix(), camera.distortion
            while not simulation.finished:
                tick, place = simulation.step(), world.base.position
                now_s = tick.time_s + CLOCK_OFFSET_S
                if tick.touchdown:
                    times_s = np.add((simulation.release_s, tick.touchdown.time_s), CLOCK_OFFSET_S)
                    truth.append([*times_s, *tick.touchdown.position[:2]])
                yield '/odom', recordings.odometry(now_s, place.real, place.imag), now_s
                if frame := spoiled(world.render(), tick.time_s, rng):
                    yield '/camera/camera_info', recordings.camera_info(frame[0], *lens), now_s
                    yield '/camera/image_raw/compressed', recordings.compressed(*frame), now_s

        rmtree(self._bag, ignore_errors=True)
        with World(self._scene) as world:
            recordings.write_bag(self._bag, messages(world))
        np.savetxt(self._truth, truth, '%.5f', ',', header='release_s,time_s,x_m,y_m', comments='')
        return {'throws': len(truth)}

    def label(self) -> dict[str, Any]:
        account = srl('label', self._bag, '-o', self._labels, '--overwrite')
        found, truth = (
            np.genfromtxt(path, delimiter=',', names=True) for path in (self._labels, self._truth)
        )
        nearest = np.abs(found['time_s'][:, None] - truth['time_s']).argmin(axis=1)
        misses = {name: found[name] - truth[name][nearest] for name in truth.dtype.names or ()}
        is_real = np.abs(misses['time_s']) < MAX_MISS_S
        distances_m = np.hypot(misses['x_m'], misses['y_m'])[is_real]
        return {
            'found': (count := len(set(nearest[is_real]))),
            'invented': len(found) - count,
            'mean_error_m': distances_m.mean(),
            'max_error_m': distances_m.max(),
            'touchdown_error_s': np.abs(misses['time_s'][is_real]).mean(),
            'release_error_s': np.abs(misses['release_s'][is_real]).mean(),
            'account': account,
        }

    def import_(self) -> dict[str, Any]:
        rmtree(self._data, ignore_errors=True)
        return srl('import', self._bag, '--labels', self._labels, '-o', self._data)

    def search(self) -> dict[str, Any]:
        rmtree(self._model, ignore_errors=True)
        found = srl('search', self._data, '-o', self._model)
        return {key: found.get(key) for key in ('verdict', 'dimension', 'trunk', 'r2', 'test')}

    def lockstep(self) -> dict[str, Any]:
        """The rig without ROS or a wall clock, so a busy machine gives the same result."""
        encoder = Encoder.load(self._model)
        return {'model': self._catch(encoder, encoder), 'true_landing_point': self._catch(encoder)}

    def rig(self) -> dict[str, Any]:
        with rig.started('rig', self._throws, self._room, self._model) as running:
            return rig.catch(running, self._throws)

    def _catch(self, timing: Encoder, encoder: Encoder | None = None) -> dict[str, Any]:
        """Without an `encoder`, the true point comes as soon as a window of `timing` could."""
        rng, averaged = np.random.default_rng(rig.SEED), bool(encoder and encoder.card.averaging)
        controller = Controller(limits_for(self._scene), averaged_estimates=averaged)
        command, strays = STOP, 0
        on_the_way: deque[tuple[np.ndarray, np.ndarray, float]] = deque()
        # By throw, the error at the last estimate before the scored lead time.
        errors_m: dict[int, float] = {}
        with World(self._scene) as world:
            simulation = Simulation(world, rig.SEED, self._throws)
            while not simulation.finished:
                now_s, flight = simulation.step(command).time_s, simulation.flight
                age_s = now_s - simulation.release_s
                if not encoder:
                    if timing.card.task.window.span_s <= age_s <= flight.duration_s:
                        on_the_way.append((flight.landing[:2], EXACT, now_s))
                elif age_s > -WATCHED_S and (frame := spoiled(world.render(), now_s, rng)):
                    stamp_s = frame[0] - CLOCK_OFFSET_S
                    if estimate := encoder.push(decode(recordings.compressed(*frame)), stamp_s):
                        on_the_way.append((estimate.prediction, estimate.covariance, stamp_s))
                        strays += not 0 <= age_s <= flight.duration_s + 0.1
                        if 0 <= age_s <= flight.duration_s - self._scene.scored_lead_s:
                            error_m = math.dist(estimate.prediction, flight.landing[:2])
                            errors_m[simulation.score.throws] = error_m
                controller.observe_pose(world.base.pose, now_s)
                while on_the_way and on_the_way[0][2] + DELAY_S <= now_s:
                    controller.observe_estimate(*on_the_way.popleft()[:2], now_s)
                command = controller.command(now_s)
        result = {'caught': simulation.score.caught, 'throws': self._throws}
        if encoder:
            result |= {'mean_error_m': np.mean([*errors_m.values()]), 'stray_estimates': strays}
            result['unpredicted'] = self._throws - len(errors_m)
        return result


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument('room')
    parser.add_argument('steps', nargs='*')
    parser.add_argument('--throws', type=int, default=100)
    arguments = parser.parse_args()
    guide = Guide(arguments.room, arguments.throws)
    guide.folder.mkdir(parents=True, exist_ok=True)
    for step in arguments.steps or ('record', 'label', 'import', 'search', 'lockstep', 'rig'):
        path = guide.folder / f'{step}.json'
        if arguments.steps or not path.exists():
            start_s = time.monotonic()
            result = getattr(guide, 'import_' if step == 'import' else step)()
            path.write_text(json.dumps(result | {'seconds': round(time.monotonic() - start_s)}))
        print(f'{step}: {path.read_text()}', flush=True)


if __name__ == '__main__':
    main()
