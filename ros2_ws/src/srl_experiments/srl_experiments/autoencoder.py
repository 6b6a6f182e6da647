"""The autoencoder baseline: a state that is trained to redraw the window, not to predict."""

import numpy as np

from srl_experiments.baselines import Sample, decode_linearly
from srl_training.framework import keras

BATCH = 16


def autoencoder_predictions(train: Sample, test: Sample, width: int, steps: int) -> np.ndarray:
    ours, theirs = (
        np.concatenate([dataset.frames(frames) for frames in windows.after.T], axis=-1)
        for dataset, windows in (train, test)
    )
    keras.utils.set_random_seed(0)
    layers, cells, channels = keras.layers, ours.shape[1] // 16, ours.shape[-1]
    encoder = keras.Sequential(
        [
            keras.Input(ours.shape[1:]),
            layers.Rescaling(2 / 255, -1),
            layers.Conv2D(16, 4, 4, activation='relu'),
            layers.Conv2D(32, 4, 2, 'same', activation='relu'),
            layers.Conv2D(32, 4, 2, 'same', activation='relu'),
            layers.Flatten(),
            layers.Dense(width),
        ]
    )
    model = keras.Sequential(
        [
            encoder,
            layers.Dense(64, 'relu'),
            layers.Dense(cells * cells * 32, 'relu'),
            layers.Reshape((cells, cells, 32)),
            layers.Conv2DTranspose(32, 4, 2, 'same', activation='relu'),
            layers.Conv2DTranspose(16, 4, 2, 'same', activation='relu'),
            layers.Conv2DTranspose(channels, 4, 4),
            layers.Rescaling(255 / 2, 255 / 2),
        ]
    )
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(2e-3, steps)), 'mse')
    for rows in np.random.default_rng(0).integers(len(ours), size=(steps, BATCH)):
        batch = ours[rows].astype(np.float32)
        model.train_on_batch(batch, batch)
    states, queries = (encoder.predict(part, verbose=0) for part in (ours, theirs))
    return decode_linearly(states, train[1].targets, queries)
