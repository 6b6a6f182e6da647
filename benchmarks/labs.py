"""The lab scenes under default settings, beside the robot that is told the true landing point.

Run again, it resumes, also with more throws or minutes. After a change to srl, delete runs/labs.
"""

import argparse
import time
from functools import partial

import numpy as np
from common import RUNS, SEED, dataset, kept, srl, table

from srl_common.parallel import run_jobs
from srl_data.dataset.dataset import Dataset
from srl_encoder.encoder import Encoder
from srl_sim.scene import load_scene
from srl_tasks.catching import closed_loop, non_flights

SCENES = ('lab_tennis', 'lab_white', 'lab_mono', 'lab_person')
TRAINING_THROWS, TRAINING_SEED = 1000, 1
FOLDER = RUNS / 'labs'


def search(name):
    result = srl('search', dataset(name, name, TRAINING_THROWS, TRAINING_SEED), '-o', FOLDER / name)
    return {
        'trunk': result['trunk'],
        'mean error of a window (m)': result['test']['errors']['mean'],
    }


def outcomes(name, driver, first):
    scene, model = load_scene(name), str(FOLDER / name)
    return closed_loop.run(scene, model, driver, SEED, first, closed_loop.JOB_THROWS).outcomes


def caught(name, driver, throws):
    jobs = [
        partial(kept, FOLDER, f'{name}-{driver}-{first}', partial(outcomes, name, driver, first))
        for first in range(0, throws, closed_loop.JOB_THROWS)
    ]
    return np.concatenate(run_jobs(jobs, f'{name}, {driver}'))[:throws]


def row(name, throws):
    found = kept(FOLDER, f'{name}-search', partial(search, name))
    ours, told = (caught(name, driver, throws) for driver in ('model', 'true_landing_point'))
    lost = 100.0 * told - 100.0 * ours
    return {
        'scene': name,
        **found,
        'throws': throws,
        'caught': f'{ours.mean():.1%}',
        'with the true point': f'{told.mean():.1%}',
        'points behind (± standard error)': f'{lost.mean():.1f} ± {lost.std() / throws**0.5:.1f}',
    }


def stroll_estimates(name, minutes):
    """Each minute has a room and a walk of its own."""
    minute = partial(non_flights.estimates_in_stroll, str(FOLDER / name), load_scene(name), 60)
    jobs = [
        partial(kept, FOLDER, f'{name}-stroll-{n}', partial(minute, SEED + n))
        for n in range(minutes)
    ]
    return sum(run_jobs(jobs, 'Strolling'))


def speed_rows(name):
    """In CPU time, on the same frames. The paper's network is as pretrained."""
    from network import ROUNDS, median_ms

    from srl_training.export.model import Export
    from srl_training.objectives.problem import Problem
    from srl_training.settings import SearchSettings
    from srl_training.trunks.paper import Paper

    throws = Dataset(dataset(name, f'{name}-few', 20, TRAINING_SEED))
    problem, paper = Problem(throws, SearchSettings(preset='paper')), FOLDER / 'paper'
    paper.mkdir(exist_ok=True)
    Export(Paper().fitter(problem, lambda: None).new_network(2), problem, 1).write(paper)
    stream = [(frame, n / 60) for n, frame in enumerate(throws.frames(np.arange(60)))]
    pushes = [Encoder.load(folder).push for folder in (paper, FOLDER / name)]
    rounds = [
        [median_ms(push, stream, time.process_time) for push in pushes] for _ in range(ROUNDS)
    ]
    theirs, ours = np.median(rounds, axis=0)
    return [{'scene': name, 'ms a frame': ours, 'paper': theirs, 'ratio': f'{theirs / ours:.3g}×'}]


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('scenes', nargs='*', default=SCENES, help='built-in ones')
    parser.add_argument('--throws', type=int, default=300)
    parser.add_argument('--stroll-minutes', type=int, default=5)
    parser.add_argument('--speed', action='store_true', help="also time the first scene's model")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    is_whole = options == parser.parse_args([])
    table([row(name, options.throws) for name in options.scenes], 'labs' if is_whole else None)
    if options.speed:
        table(speed_rows(options.scenes[0]))
    for name in options.scenes:
        if load_scene(name).person and (minutes := options.stroll_minutes):
            count = stroll_estimates(name, minutes)
            print(f'{name}: {count} estimates in {minutes} minutes of walking with the ball.')
