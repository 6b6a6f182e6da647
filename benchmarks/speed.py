"""Speed as ratios within one run. Usage: speed.py [frames] [search] [video] [tenfold]

On two cores the first three take about a minute each, once their inputs are in runs/, and `tenfold`
about half an hour. `frames` needs the project's git history.
"""

import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress
from functools import partial

import numpy as np
from common import ROOT, SEED, dataset, flight_frames, measured, run_parts, scratch, timed
from inputs import EFFORT, drawn_dataset, video

import srl
from srl_data.dataset import store
from srl_experiments.reproduce.lab import TRAIN_SEED

RELEASED = '4e0cc0e'
FILM_S = 6
READ_FRAMES = 'import srl, sys; sum(1 for _ in srl.read_frames(sys.argv[1]))'


def frame_rows():
    """From a 1280×720 image's publication to `landing_point`, now and in the released version."""
    import topics

    folder, rows = scratch(), []
    archive = subprocess.check_output(['git', '-C', ROOT, 'archive', RELEASED, 'ros2_ws/src'])
    subprocess.run(['tar', '-x', '-C', folder], input=archive, check=True)
    frames = flight_frames(30, throws=1)

    def costs_ms(name, kind, env=None):
        """The median delay, and the node's processor time for each frame that it took in."""
        messages = topics.messages_of(frames, 1280, 720, kind)
        with (camera := topics.Camera()).beside(name, kind, env=env) as (process, _):
            before_s = sum(process.cpu_times()[:2])
            delays_s, rate_hz = camera.film(kind, messages, 30, 30 * FILM_S)
            spent_s = sum(process.cpu_times()[:2]) - before_s
        return 1e3 * np.array([np.median(delays_s), spent_s / (rate_hz * FILM_S)])

    with topics.on_one_core():
        old = os.environ | {'PYTHONPATH': os.pathsep.join(map(str, folder.glob('ros2_ws/src/*')))}
        for kind in ('raw', 'jpeg'):
            echo, then = costs_ms('echo', kind), costs_ms('encoder', kind, old)
            now = costs_ms('encoder', kind)
            rows += [
                {'image': kind, 'time': what, 'echo (ms)': echo[n], f'{RELEASED} (ms)': then[n]}
                | {'now (ms)': now[n], 'ratio': now[n] / then[n]}
                for n, what in enumerate(('delay', 'processor'))
            ]
    return rows


def reference_throws():
    return dataset('distractor', 'distractor-train', 4000, TRAIN_SEED)


def search_rows():
    """`srl search` from start to exit, and its model's error on 500 other throws."""
    from srl_training.evaluation import evaluate

    test, rows = srl.Dataset(dataset('distractor', 'distractor-500', 500, SEED)), []
    for data in (reference_throws(), dataset('distractor', 'distractor-200', 200, TRAIN_SEED)):
        seconds, _ = timed('search', data, '-o', model := scratch(), '--tolerance', 3)
        error = evaluate(srl.Encoder.load(model), test).summary(3)['mean']
        row = {'throws': len(srl.Dataset(data)), 'mean error (u)': error, 'seconds': seconds}
        rows.append(row | {'ratio': seconds / (rows or [row])[0]['seconds']})
    return rows


def video_rows():
    """Each in a process of its own, on H.264 at a camera's bit rate."""
    rows = []
    for width, height, seconds in ((640, 480, 60), (1280, 720, 60), (1920, 1080, 20)):
        path = video(seconds, width, height)
        decode_s, _ = measured(sys.executable, '-P', '-c', READ_FRAMES, path)
        predict_s, _ = timed('predict', 'default', path, '-o', scratch() / 'out.csv')
        import_s, _ = timed('import', path, '--values', path.with_suffix('.csv'), '-o', scratch())
        rows.append(
            {'video': f'{width}×{height}, {seconds} s', '`read_frames` (s)': decode_s}
            | {
                '`predict`': f'{predict_s / decode_s:.2f}×',
                '`import`': f'{import_s / decode_s:.2f}×',
            }
        )
    return rows


def repeated_throws(times):
    """Rendering so many would take long. Under other ids, the search can't tell them for copies."""
    usual, folder = srl.Dataset(reference_throws()), scratch()
    copies = [usual.sources[0].replace(key=f'copy {number}') for number in range(times)]
    writer = store.DatasetWriter(folder, usual.task, copies, append=False)
    for salt, copy in enumerate(copies):
        for number, piece in enumerate(store.piece_paths(usual.path, usual.sources[0])):
            path = copy.piece_path(folder, number)
            with zipfile.ZipFile(piece) as old, zipfile.ZipFile(path, 'w') as new:
                for name in old.namelist():
                    with old.open(name) as source, new.open(name, 'w') as target:
                        if name == 'frame_ids.npy':
                            np.save(target, np.load(source) ^ np.uint32(salt))
                        else:
                            shutil.copyfileobj(source, target)
    return writer.folder


def tenfold_rows():
    """With little training, whose steps are fixed, so that what grows with the frames shows."""

    def drawn(kind, episodes, times):
        return drawn_dataset(kind, episodes * times)

    numbers = partial(drawn, 'numbers', 500)
    searches = {
        **{('landing point', trunk): repeated_throws for trunk in ('keypoints', 'motion')},
        **{('numbers', trunk): numbers for trunk in ('votes', 'pretrained', 'combined', 'paper')},
        ('points', 'votes'): partial(drawn, 'points', 500),
        ('no labels', None): partial(drawn, 'no labels', 200),
    }
    rows = []
    for (objective, trunk), make in searches.items():
        options = ['--effort', EFFORT, *(['--trunk', trunk, '--width', 2] if trunk else [])]
        data, small_s, large_s, megabytes = make(10), np.nan, np.nan, np.nan
        # A search that fails says why, and leaves its row without figures.
        with suppress(subprocess.CalledProcessError):
            small_s, _ = timed('search', make(1), '-o', scratch(), *options)
            large_s, megabytes = timed('search', data, '-o', scratch(), *options)
        rows.append(
            {'objective': objective, 'trunk': trunk, 'frames': len(srl.Dataset(data).stamps_s)}
            | {'seconds': large_s, 'times those of a tenth': large_s / small_s}
            | {'peak memory (MB)': megabytes}
        )
    return rows


if __name__ == '__main__':
    run_parts(
        'speed: ', frames=frame_rows, search=search_rows, video=video_rows, tenfold=tenfold_rows
    )
