"""Frame to prediction on one core for the models of footage.py, beside the paper's network."""

import os
from functools import cache

import numpy as np
from common import table
from network import median_ms
from picture_sets import FOLDER, SETS

import srl
from srl_training.framework import tf
from srl_training.settings import IMAGENET_WEIGHTS
from srl_training.trunks.efficientnet import EfficientNetTrunk

FRAMES = 150


@cache
def paper_graph(shape):
    return tf.function(EfficientNetTrunk(IMAGENET_WEIGHTS, shape))


def row(name):
    """The paper's network takes three frames of 128² from each camera. Its head is left out."""
    encoder = srl.Encoder.load(FOLDER / f'{name}-model-0')
    window, test = encoder.card.task.window, srl.Dataset(FOLDER / f'{name}-test')
    rows = np.arange(min(FRAMES, len(test.stamps_s)))
    streams = {camera.name: test.frames(rows, n) for n, camera in enumerate(window.cameras)}
    stream = [
        ({camera: frames[row] for camera, frames in streams.items()}, row * window.gap_s)
        for row in rows
    ]
    pictures = np.zeros((3 * len(streams), 128, 128, 3), np.uint8)
    paper_ms = median_ms(lambda: paper_graph(pictures.shape[1:])(pictures).numpy(), [()] * 30)
    ours_ms = median_ms(encoder.push, stream)
    return {
        'set': name,
        'trunk': encoder.card.trunk['name'],
        'frame': '{width_px}×{height_px}'.format(**dict(window.cameras[0])),
        'ms': ours_ms,
        'paper at 128² (ms)': paper_ms,
        'ratio': f'{paper_ms / ours_ms:.3g}×',
    }


if __name__ == '__main__':
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    table([row(name) for name in SETS if (FOLDER / f'{name}-model-0').is_dir()], 'frame speed')
