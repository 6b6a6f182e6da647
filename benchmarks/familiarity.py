"""Which test frames of real footage pass the check for unfamiliar pictures. Nothing is trained.

SRL_FOOTAGE names the folder that holds g1, droid, donkey and mouse.
"""

import timeit
from functools import partial
from itertools import islice

import cv2
import numpy as np
from common import table
from picture_sets import FOOTAGE
from PIL import Image

import srl
from srl_common.task import Camera
from srl_encoder.familiarity import Familiarity, UsualPicture
from srl_encoder.frames import prepare_frame

TRAINING_FRAMES, CHANGED_FRAMES, G1_STEP = 1000, 200, 10


def prepared(rgb, size_px=128):
    return prepare_frame(rgb, Camera.of_source(*rgb.shape[1::-1], size_px))


def frames_of(videos, step=1):
    return [prepared(rgb) for v in videos for _, rgb in islice(srl.read_frames(v), 0, None, step)]


def picture(path):
    return np.asarray(Image.open(path).convert('RGB'))


def g1():
    videos = sorted(FOOTAGE.glob('g1/videos/*/*/*.mp4'))
    test = [video for video in videos if int(video.stem[-6:]) % 5 == 0]
    return [frames_of(part, G1_STEP) for part in ([v for v in videos if v not in test], test)]


def droid(camera):
    parts = [number for number in range(1, 14) if number % 4], (4, 8, 12)
    folder = FOOTAGE / 'droid/videos/val'
    return [frames_of(folder / f'{number:04}/{camera}.mp4' for number in part) for part in parts]


def donkey():
    paths = sorted(FOOTAGE.glob('donkey/images/*.jpg'), key=lambda p: int(p.name.split('_')[0]))
    return [[prepared(picture(path)) for path in part] for part in (paths[:750], paths[770:])]


def mouse():
    frames = list(map(picture, sorted(FOOTAGE.glob('mouse/labeled-data/*/*.png'))))
    return [frame for number, frame in enumerate(frames) if number % 5], frames[::5]


def some(frames, count=CHANGED_FRAMES):
    return frames[:: max(len(frames) // count, 1)]


def jpeg(rgb):
    return cv2.imdecode(cv2.imencode('.jpg', rgb, (cv2.IMWRITE_JPEG_QUALITY, 40))[1], 1)


SETS = {
    'g1': g1,
    **{f'droid, camera {camera}': partial(droid, camera) for camera in range(3)},
    'donkey': donkey,
    'mouse': mouse,
}
CHANGES = {
    'light ×0.6': partial(cv2.convertScaleAbs, alpha=0.6),
    'light ×1.3': partial(cv2.convertScaleAbs, alpha=1.3),
    'JPEG 40': jpeg,
    'BGR': lambda rgb: rgb[..., ::-1],
    'upside down': lambda rgb: rgb[::-1, ::-1],
    'covered': lambda rgb: rgb // 25 + np.uint8((30, 10, 5)),
}


def row(name, sets):
    train, test = sets[name]
    is_familiar = Familiarity(UsualPicture.of(some(train, TRAINING_FRAMES)))

    def passing(frames):
        return f'{np.mean(list(map(is_familiar, frames))):.1%}'

    others = [frame for other in sets if other != name for frame in some(sets[other][1], 20)]
    times_s = timeit.repeat(partial(is_familiar, test[0]), number=10, repeat=100)
    return (
        {'set': name, 'test frames': passing(test)}
        | {label: passing(map(change, some(test))) for label, change in CHANGES.items()}
        | {'other cameras': passing(cv2.resize(each, test[0].shape[1::-1]) for each in others)}
        | {'a frame (µs)': round(1e5 * min(times_s))}
    )


if __name__ == '__main__':
    sets = {name: load() for name, load in SETS.items()}
    table([row(name, sets) for name in sets], 'familiarity')
