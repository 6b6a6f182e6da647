"""What people would use instead. Each trains on one dataset, and predicts another's windows.

They are timed in processor seconds, so run them, and the search, on one core.
"""

import math
import time

import cv2
import numpy as np

from srl_data.dataset.windows import find_windows
from srl_training.framework import keras, tf
from srl_training.network.fitting import compiled
from srl_training.network.network import window_pictures
from srl_training.objectives.problem import Problem
from srl_training.settings import IMAGENET_WEIGHTS, SearchSettings
from srl_training.trunks.paper import Paper
from srl_training.trunks.pretrained.maps import Maps, fetch_weights
from srl_training.trunks.pretrained.ridge import fit_ridge

RIDGE_WINDOWS, CNN_WINDOWS, CNN_SIDE_PX = 4000, 12000, 64


def _described(train, test, describe, most):
    """Inputs and targets to train on, and the inputs to predict from, of all cameras."""

    def inputs(dataset, windows):
        cameras = range(len(dataset.task.window.cameras))
        parts = [map(describe, window_pictures(dataset, windows, camera)) for camera in cameras]
        return np.concatenate([np.concatenate(list(each)) for each in parts], axis=-1)

    windows = find_windows(train)
    windows = windows[:: math.ceil(len(windows) / most)]
    return inputs(train, windows), windows.targets, inputs(test, find_windows(test))


def _stacked(windows, side_px):
    """The frames of each window, shrunk, as channels."""
    size, area = (side_px, side_px), cv2.INTER_AREA
    return np.array(
        [np.dstack([cv2.resize(f, size, interpolation=area) for f in w]) for w in windows]
    )


def _ridge(inputs, targets, unseen):
    """Each channel counts alike."""
    gain = 1 / (inputs[::10].std(axis=0).mean(axis=(0, 1)) + 1e-3).astype(np.float32)
    fit = fit_ridge((inputs * gain).reshape(len(inputs), -1), targets)
    return (unseen * gain).reshape(len(unseen), -1) @ fit.weights + fit.bias


def ridge_on_pixels(train, test, seconds):
    return _ridge(*_described(train, test, lambda each: _stacked(each, 24), RIDGE_WINDOWS))


def ridge_on_maps(train, test, seconds):
    """EfficientNet's at strides 8 and 16, of the last frame, not pooled."""
    maps = Maps(train.task.window.cameras[0])
    maps.fill(fetch_weights(IMAGENET_WEIGHTS))

    @compiled
    def cells(frames):
        fine, coarse = maps(frames)
        return tf.concat([tf.nn.space_to_depth(fine, 2), coarse], axis=-1)

    return _ridge(*_described(train, test, lambda each: cells(each[:, -1]), RIDGE_WINDOWS))


def plain_cnn(train, test, seconds):
    """Three convolutions and two dense layers under Adam, with the rate falling to zero in time."""
    started_s, rng = time.process_time(), np.random.default_rng(0)
    inputs, targets, unseen = _described(
        train, test, lambda w: _stacked(w, CNN_SIDE_PX), CNN_WINDOWS
    )
    centre, spread, layers = targets.mean(axis=0), targets.std(axis=0).mean(), keras.layers
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            layers.Rescaling(1 / 64, -2),
            *(layers.Conv2D(size, 3, 2, 'same', activation='relu') for size in (32, 64, 64)),
            layers.Flatten(),
            layers.Dense(128, 'relu'),
            layers.Dense(targets.shape[1]),
        ]
    )
    model.compile(keras.optimizers.AdamW(weight_decay=0.05), keras.losses.Huber(0.1))
    while (progress := (time.process_time() - started_s) / seconds) < 1:
        model.optimizer.learning_rate = 1e-3 * (1 + math.cos(math.pi * progress)) / 2
        rows = rng.integers(len(inputs), size=32)
        model.train_on_batch(inputs[rows], (targets[rows] - centre) / spread)
    return model.predict(unseen, verbose=0) * spread + centre


def paper(train, test, seconds):
    """One fit, as wide as the target, for ten times as long or until it stalls."""
    deadline_s, problem = time.process_time() + 10 * seconds, Problem(train, SearchSettings())
    network = (
        Paper()
        .fitter(problem, start=lambda: None)
        .fit(problem.target_size, 0, lambda *_: time.process_time() > deadline_s)
    )
    return network.estimate(network.window_features(test, find_windows(test))).prediction


RIVALS = {'pixels': ridge_on_pixels, 'maps': ridge_on_maps, 'cnn': plain_cnn, 'paper': paper}
