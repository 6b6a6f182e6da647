"""Each command and Python call on a small and a large input, and generation beside a plain loop."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from common import SEED, dataset, flight_frames, launch, table, timed

import srl
from srl_data.dataset import store
from srl_experiments.reproduce.lab import TRAIN_SEED
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation
from srl_sim.world import World


def plain_frames_per_s(count=300):
    """One getCameraImage of the whole picture for each frame, averaged down. Nothing is stored."""
    with World(load_scene('distractor')) as world:
        simulation, spent_s = Simulation(world, SEED, wander=True), 0.0
        for _ in range(count):
            simulation.step()
            started_s = time.perf_counter()
            picture = world.renderer.region(world.camera.whole)
            cv2.resize(picture, (128, 128), interpolation=cv2.INTER_AREA)
            spent_s += time.perf_counter() - started_s
    return count / spent_s


def generate_rows(folder):
    plain, rows = plain_frames_per_s(), []
    for throws in (200, 2000):
        path = folder / f'throws-{throws}'
        seconds, _ = timed('generate', 'distractor', '-o', path, '--throws', throws, '--seed', SEED)
        rate = len(srl.Dataset(path).stamps_s) / seconds
        rates = {'frames/s': rate, 'plain loop': plain, 'ratio': f'{rate / plain:.3g}×'}
        rows.append({'throws': throws, 'seconds': seconds} | rates)
    return rows


def scale_rows(folder):
    """The large dataset holds the usual one ten times, which the search cannot tell."""
    usual = srl.Dataset(dataset('distractor', 'distractor-train', 4000, TRAIN_SEED))
    copies = [usual.sources[0].replace(key=f'copy {number}') for number in range(10)]
    (folder / 'tenfold').mkdir()
    writer = store.DatasetWriter(folder / 'tenfold', usual.task, copies, append=False)
    for copy in copies:
        for number, piece in enumerate(store.piece_paths(usual.path, usual.sources[0])):
            shutil.copy(piece, copy.piece_path(writer.folder, number))
    rows = []
    for data in (folder / 'throws-200', usual.path, writer.folder):
        seconds, megabytes = timed('search', data, '-o', folder / f'{data.name}-model')
        throws = len(srl.Dataset(data))
        rows.append({'throws': throws, 'seconds': seconds, 'peak memory (MB)': megabytes})
    return rows


def write_video(path, seconds):
    frames = [cv2.resize(frame[..., ::-1], (480, 480)) for frame in flight_frames(30, throws=3)]
    video = cv2.VideoWriter(os.fspath(path), cv2.VideoWriter.fourcc(*'mp4v'), 30, (480, 480))
    for number in range(30 * seconds):
        video.write(frames[number % len(frames)])
    video.release()
    rows = (f'{time_s},{np.sin(time_s)}\n' for time_s in np.arange(10 * seconds) / 10)
    path.with_suffix('.csv').write_text('time_s,angle\n' + ''.join(rows))
    return path


def feature_rows(folder):
    def command(*arguments, repeats=1):
        return statistics.median(timed(*arguments)[0] for _ in range(repeats))

    def python(call):
        started_s = time.perf_counter()
        call()
        return time.perf_counter() - started_s

    def out():
        return Path(tempfile.mkdtemp(dir=folder), 'out')

    def play(steps):
        import gymnasium

        from srl.gym import LearnedState

        with LearnedState(gymnasium.make('srl/Catch-v0')) as env:
            env.reset(seed=SEED)
            for _ in range(steps):
                if env.step(np.zeros(2))[2]:
                    env.reset()

    data = {throws: folder / f'throws-{throws}' for throws in (200, 2000)}
    videos = {seconds: write_video(folder / f'{seconds}.mp4', seconds) for seconds in (10, 100)}
    features = {
        '`srl inspect DATA`': ('throws', data, lambda d: command('inspect', d, repeats=3)),
        '`srl inspect VIDEO`': ('s', videos, lambda v: command('inspect', v, repeats=3)),
        '`srl evaluate`': ('throws', data, lambda d: command('evaluate', 'default', d)),
        '`srl predict`': ('s', videos, lambda v: command('predict', 'default', v, '-o', out())),
        '`srl import --values`': (
            's',
            videos,
            lambda v: command('import', v, '--values', v.with_suffix('.csv'), '-o', out()),
        ),
        '`srl generate gym:Pendulum-v1`': (
            'episodes',
            {4: 4, 40: 40},
            lambda n: command('generate', 'gym:Pendulum-v1', '--episodes', n, '-o', out()),
        ),
        '`srl catch`': ('throws', {10: 10, 100: 100}, lambda n: command('catch', '--throws', n)),
        '`srl launch replay`': (
            's',
            videos,
            lambda v: python(lambda: launch('replay', f'bag:={v}')),
        ),
        '`srl launch catch_sim`': (
            'throws',
            {3: 3, 30: 30},
            lambda n: python(lambda: launch('catch_sim', f'throws:={n}')),
        ),
        '`srl launch record`': (
            'throws',
            {3: 3, 30: 30},
            lambda n: python(lambda: launch('record', f'bag:={out()}', f'throws:={n}')),
        ),
        '`read_frames`': (
            's',
            videos,
            lambda v: python(lambda: sum(1 for _ in srl.read_frames(v))),
        ),
        '`Dataset.from_episodes`': (
            'throws',
            data,
            lambda d: python(lambda: srl.Dataset.from_episodes(srl.Dataset(d).episodes(), out())),
        ),
        '`LearnedState` on `srl/Catch-v0`': (
            'steps',
            {200: 200, 2000: 2000},
            lambda n: python(lambda: play(n)),
        ),
    }
    fixed = {
        '`srl --help`': command('--help', repeats=5),
        '`srl inspect default`': command('inspect', 'default', repeats=3),
        '`srl preview lab`': command('preview', 'lab', '-o', out()),
    }
    rows = [
        {'feature': name, 'inputs': None, 'small (s)': seconds, 'large (s)': None}
        for name, seconds in fixed.items()
    ]
    for name, (unit, inputs, run) in features.items():
        small_s, large_s = map(run, inputs.values())
        sizes = '{:,} and {:,} {}'.format(*inputs, unit)
        rows.append({'feature': name, 'inputs': sizes, 'small (s)': small_s, 'large (s)': large_s})
    return rows


if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as scratch:
        table(generate_rows(Path(scratch)), 'generate')
        table(feature_rows(Path(scratch)), 'features')
        table(scale_rows(Path(scratch)), 'scale')
