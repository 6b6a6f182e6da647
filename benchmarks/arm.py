"""The Panda's catch rate with a model of 1,000 throws, against that with the true landing point.

Usage: arm.py [THROWS [loop|lockstep|catch_sim|catch_real ...]]

The last two run in real time, and want a quiet machine. Run again, it goes on from runs/arm;
delete that folder to measure anew.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from common import RUNS, SEED, SRL, dataset, kept, rate, srl, table

from srl.launches import environment
from srl_common.files import write_json
from srl_sim.scene import load_scene
from srl_tasks.catching import closed_loop
from srl_tasks.catching.pairing import catcher_parameters

FOLDER, MODEL, SCENE = RUNS / 'arm', RUNS / 'arm' / 'model', load_scene('arm')
MODES = {
    'standing_still': 'standing still',
    'true_landing_point': 'told the true landing point',
    'loop': 'the model, without ROS',
    'lockstep': 'the model, `catch_sim` in lockstep',
    'catch_sim': 'the model, `catch_sim` in real time',
    'catch_real': 'the model, `catch_real` in real time',
}


def in_loop(mode: str, first: int, throws: int) -> dict[str, Any]:
    driver: Any = 'model' if mode == 'loop' else mode
    return {'caught': closed_loop.run(SCENE, str(MODEL), driver, SEED, first, throws).caught}


def over_ros(mode: str, first: int, throws: int) -> dict[str, Any]:
    """For `catch_real`, the simulator is started apart, and stands in for the hardware."""
    with tempfile.TemporaryDirectory() as folder:
        count, file = Path(folder, 'count.json'), Path(folder, 'params.yaml')
        sim = {'scene': 'arm', 'seed': SEED, 'first_throw': first, 'throws': throws}
        sim['result_file'] = str(count)
        name = 'catch_real' if mode == 'catch_real' else 'catch_sim'
        launch = [*SRL, 'launch', name, f'model:={MODEL}', f'params_file:={file}']
        if name == 'catch_sim':
            write_json(file, {'sim': {'ros__parameters': sim}})
            log = _log_of([*launch, f'lockstep:={mode == "lockstep"}'])
        else:
            write_json(file, {'catcher': {'ros__parameters': catcher_parameters(SCENE)}})
            command = [sys.executable, '-m', 'srl_sim.node', '--ros-args']
            for key, value in (sim | {'wait_for': 'catcher,encoder'}).items():
                command += ['-p', f'{key}:={value}']
            with subprocess.Popen([*launch, 'use_sim_time:=true']) as nodes:
                try:
                    log = _log_of(command)
                finally:
                    nodes.terminate()
        speed = re.search(r'ran at ([\d.]+) of real time', log)
        return json.loads(count.read_bytes()) | {'speed': float(speed[1]) if speed else None}


def _log_of(command: list[str]) -> str:
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    print(done.stderr, end='', file=sys.stderr)
    done.check_returncode()
    return done.stderr


def row(mode: str, throws: int) -> dict[str, Any]:
    measure = over_ros if mode in ('lockstep', 'catch_sim', 'catch_real') else in_loop
    parts = []
    for first in range(0, throws, closed_loop.JOB_THROWS):
        count = min(closed_loop.JOB_THROWS, throws - first)
        parts.append(kept(FOLDER, f'{mode}_{first}_{count}', partial(measure, mode, first, count)))
    caught = sum(part['caught'] for part in parts)
    speeds = [part['speed'] for part in parts if part.get('speed')]
    return {
        'the arm': MODES[mode],
        'caught': f'{caught} of {throws}',
        'rate (95% interval)': rate(closed_loop.catch_rate(caught, throws)),
        'lowest speed of time': min(speeds, default=''),
    }


def main(throws: str = '200', *modes: str) -> None:
    if unknown := set(modes) - MODES.keys():
        sys.exit(f'no mode {min(unknown)}\n{__doc__}')
    os.environ.update(environment(), ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
    if not (MODEL / 'model.json').exists():
        srl('search', dataset('arm', 'arm', 1000, seed=1), '-o', MODEL)
    wanted = {'standing_still', 'true_landing_point', *(modes or ('loop', 'catch_sim'))}
    table([row(mode, int(throws)) for mode in MODES if mode in wanted], 'arm')


if __name__ == '__main__':
    main(*sys.argv[1:])
