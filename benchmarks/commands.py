"""Each command and Python call on a small and a large input, and generation beside a plain loop.

Usage: commands.py [generate] [data] [label] [training] [using] [running]
The LeRobot row needs the footage that picture_sets.py names.
"""

import statistics
import time
from functools import partial

import cv2
import numpy as np
from common import SEED, dataset, launch, run_parts, scratch, timed
from inputs import drawn_dataset, small_model, video
from picture_sets import FOOTAGE

import srl
from srl_sim.scene import load_scene
from srl_sim.simulation import Simulation
from srl_sim.world import World
from support import recordings
from support.throws import Room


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


def generate_rows():
    plain, rows = plain_frames_per_s(), []
    for throws in (200, 2000):
        path = scratch()
        seconds, _ = timed('generate', 'distractor', '-o', path, '--throws', throws, '--seed', SEED)
        rate = len(srl.Dataset(path).stamps_s) / seconds
        rates = {'frames/s': rate, 'plain loop': plain, 'ratio': f'{rate / plain:.3g}×'}
        rows.append({'throws': throws, 'seconds': seconds} | rates)
    return rows


def command(*arguments, repeats=1):
    return statistics.median(timed(*arguments)[0] for _ in range(repeats))


def python(call, *arguments):
    started_s = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started_s


def out(name='out'):
    return scratch() / name


def rows_of(unit, sizes, make, runs):
    """Each of `runs` gives its seconds on what `make` gives for the small and the large size."""
    inputs, label = list(map(make, sizes)), '{:,} and {:,} {}'.format(*sizes, unit)
    return [
        {'feature': name, 'inputs': label, 'small (s)': run(inputs[0]), 'large (s)': run(inputs[1])}
        for name, run in runs.items()
    ]


def once(name, seconds):
    return {'feature': name, 'inputs': None, 'small (s)': seconds, 'large (s)': None}


def throws_of(count):
    return dataset('distractor', f'distractor-{count}-timed', count, SEED)


def bag_of_two_cameras(seconds):
    left, right = (
        recordings.camera(seconds, topic=t, size=(120, 160)) for t in ('/left', '/right')
    )
    stamps_s = recordings.EPOCH_S + np.arange(100 * seconds) / 100
    joints = [('/joints', recordings.joints(s, a=np.sin(s), b=np.cos(s))) for s in stamps_s]
    messages = recordings.in_order(left, right, joints)
    return recordings.write_bag(out(), [(t, m, recordings.stamp_of(m)) for t, m in messages])


def thrown(throws):
    Room(throws, SEED, size=(640, 480), focal=540).record(path := out())
    return path


on_throws = partial(rows_of, 'throws', (200, 2000), throws_of)
on_videos = partial(rows_of, 's of 640×480', (10, 100), lambda seconds: video(seconds, 640, 480))


def data_rows():
    def imported(*options):
        return lambda source: command('import', source, *options, '-o', out())

    def copy(data):
        srl.Dataset.from_episodes(srl.Dataset(data).episodes(), out())

    def pendulum(episodes):
        return command('generate', 'gym:Pendulum-v1', '--episodes', episodes, '-o', out())

    inspect, g1 = partial(command, 'inspect', repeats=3), FOOTAGE / 'g1'
    of_videos = {
        '`srl inspect VIDEO`': inspect,
        '`srl import --values`': lambda v: imported('--values', v.with_suffix('.csv'))(v),
        '`srl import`, no labels': imported(),
        '`read_frames`': lambda v: python(sum, (1 for _ in srl.read_frames(v))),
    }
    streams = ('--topic=/left', '--topic=/right', '--sensor=/joints.position[a]')
    of_bags = {'`srl import`, two cameras': imported(*streams, '--target=/joints.position[b]')}
    of_lerobot = {
        '`srl import LEROBOT`': lambda n: imported('--target=action', f'--episodes=:{n}')(g1)
    }
    return [
        once('`srl --help`', command('--help', repeats=5)),
        once('`srl preview lab`', command('preview', 'lab', '-o', out())),
        *on_throws({'`srl inspect DATA`': inspect, '`from_episodes`': partial(python, copy)}),
        *on_videos(of_videos),
        *rows_of('s', (10, 100), bag_of_two_cameras, of_bags),
        *(rows_of('episodes of g1', (10, 100), int, of_lerobot) if g1.is_dir() else ()),
        *rows_of('episodes', (4, 40), int, {'`srl generate gym:Pendulum-v1`': pendulum}),
    ]


def label_rows():
    size = ('--marker-size-m', Room.marker[-1])
    label = {'`srl label`': lambda bag: command('label', bag, '-o', out('a.csv'), *size)}
    return [
        once('`srl marker`', command('marker', '-o', out('a.pdf'))),
        *rows_of('throws at 640×480', (4, 40), thrown, label),
    ]


def training_rows():
    def searched(*options):
        return lambda data: command('search', data, '-o', out(), *options)

    rows = on_throws(
        {'`srl search`': searched(), '`srl search --from default`': searched('--from', 'default')}
    )
    for kind, options in (('no labels', ()), ('two cameras', ('--trunk', 'keypoints'))):
        runs = {f'`srl search`, {kind}': searched(*options)}
        rows += rows_of('episodes', (200, 2000), partial(drawn_dataset, kind), runs)
    return rows


def using_rows():
    def predicted(name):
        return lambda source: command('predict', 'default', source, '-o', out(name))

    models = [small_model('numbers', trunk) for trunk in ('keypoints', 'votes', 'pretrained')]
    compare = {'`srl compare`, three trunks': partial(command, 'compare', *models, '--data')}
    return [
        once('`srl inspect default`', command('inspect', 'default', repeats=3)),
        once('`srl export default`', command('export', 'default', '-o', out('a.onnx'))),
        once('`srl export`, pretrained', command('export', models[-1], '-o', out('a.onnx'))),
        *on_throws({'`srl evaluate`': partial(command, 'evaluate', 'default')}),
        *rows_of('episodes', (200, 2000), partial(drawn_dataset, 'numbers'), compare),
        *on_videos({f'`srl predict -o {name}`': predicted(name) for name in ('a.csv', 'a.mp4')}),
    ]


def play(steps):
    import gymnasium

    from srl.gym import LearnedState

    with LearnedState(gymnasium.make('srl/Catch-v0')) as env:
        env.reset(seed=SEED)
        for _ in range(steps):
            if env.step(np.zeros(2))[2]:
                env.reset()


def running_rows():
    launches = {
        '`srl launch catch_sim`': lambda n: python(launch, 'catch_sim', f'throws:={n}'),
        '`srl launch record`': lambda n: python(launch, 'record', f'bag:={out()}', f'throws:={n}'),
    }
    return [
        *rows_of('throws', (10, 100), int, {'`srl catch`': partial(command, 'catch', '--throws')}),
        *rows_of('throws', (3, 30), int, launches),
        *on_videos({'`srl launch replay`': lambda v: python(launch, 'replay', f'bag:={v}')}),
        *rows_of('steps', (200, 2000), int, {'`LearnedState`': partial(python, play)}),
    ]


if __name__ == '__main__':
    run_parts(
        generate=generate_rows,
        data=data_rows,
        label=label_rows,
        training=training_rows,
        using=using_rows,
        running=running_rows,
    )
