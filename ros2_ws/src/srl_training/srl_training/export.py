"""Writes a trained network as a model folder, and checks what was written."""

import hashlib
import io
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from srl_common import __version__
from srl_common.errors import SrlError
from srl_common.files import atomic_write
from srl_common.streams import silenced
from srl_encoder.encoder import Encoder
from srl_encoder.familiarity import Looks
from srl_encoder.model import CARD, HEAD, TRUNK, WEIGHTS, Estimate, ModelCard
from srl_training.evaluation import estimate_windows
from srl_training.framework import keras, tf
from srl_training.network import Network
from srl_training.problem import Problem
from srl_training.statistics import distances, ellipse_sizes, scaled, summarize

CHECKED_WINDOWS = 100
LOOKS_FRAMES = 1000
# As a share of the target's spread.
MAX_DIFFERENCE = 1e-3
# A landing point this many times less sure than the usual one is withheld.
UNSURE_FACTOR = 3


def export(network: Network, problem: Problem, features: np.ndarray, out: Path) -> None:
    """`features` are those of the validation windows. The card is written last."""
    _calibrate(network, features, problem.validation.targets)
    estimate = network.estimate(features)
    window = problem.window
    weights = io.BytesIO()
    network.save(weights)
    files = {
        TRUNK: _convert(network.trunk, (1, window.size_px, window.size_px, 3), tf.uint8),
        HEAD: _convert(_in_own_units(network, problem), (1, *features.shape[1:]), tf.float32),
        WEIGHTS: weights.getvalue(),
    }
    frames = problem.train.compact()[0]
    sample = frames[:: max(len(frames) // LOOKS_FRAMES, 1)]
    at_one_lead = problem.task.scored_lead_s is not None
    card = ModelCard(
        task=problem.task,
        dimension=network.architecture.width,
        preset=network.architecture.preset,
        decoder=network.architecture.decoder,
        parameters=network.parameters,
        errors=summarize(problem.errors(estimate.prediction)),
        trained_on=tuple(source.key for source in problem.dataset.sources),
        versions={
            'srl': __version__,
            'python': platform.python_version(),
            'tensorflow': tf.__version__,
            'keras': keras.__version__,
            **{name: version(name) for name in ('numpy', 'ai-edge-litert')},
        },
        keypoint_columns=network.trunk.keypoint_columns,
        looks=Looks.of(frame for part in problem.dataset.iter_frames(sample) for frame in part),
        max_spread=UNSURE_FACTOR * np.median(estimate.spread) if at_one_lead else None,
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    with tempfile.TemporaryDirectory() as trial:
        _write(files, card, Path(trial))
        check_export(Encoder.load(trial), estimate, problem)
    _write(files, card, out)


def check_export(encoder: Encoder, trained: Estimate, problem: Problem) -> None:
    """Raise unless the exported graphs predict what the trained weights do."""
    windows = problem.validation[:CHECKED_WINDOWS]
    exported, _ = estimate_windows(encoder, problem.dataset, windows)
    predictions = scaled(exported.prediction, problem.task.target)
    differences = distances(predictions, trained.prediction[:CHECKED_WINDOWS])
    # Not the maximum: where two cells of a heat map tie, rounding may pick either patch.
    difference = np.percentile(differences, 95)
    if difference > MAX_DIFFERENCE * problem.constant_errors.mean():
        raise SrlError(
            f'the exported model predicts {difference:.3g} away from the trained one, so it was '
            'not written: install the TensorFlow and LiteRT versions in constraints.txt'
        )


def _calibrate(network: Network, features: np.ndarray, targets: np.ndarray) -> None:
    """Scale the covariance so that its 95% ellipse holds 95% of the validation targets."""
    sizes = ellipse_sizes(network.estimate(features), targets)
    calibration = network.head.calibration
    calibration.assign(calibration * np.percentile(sizes, 95, method='higher'))


def _in_own_units(network: Network, problem: Problem) -> Any:
    """The head, with the scaling of a standardised target undone."""
    size = problem.target_size
    factors = np.ones(2 + 3 * size + network.architecture.width, np.float32)
    parts = Estimate(factors, size)
    for part in (parts.prediction, parts.sigma, parts.shared):
        part[:] = problem.task.target.scales or 1
    return lambda window: network.head(window) * factors


def _convert(layer: Any, shape: tuple[int, ...], dtype: Any) -> bytes:
    function = tf.function(lambda example: layer(example), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec(shape, dtype))
    with silenced():
        return tf.lite.TFLiteConverter.from_concrete_functions([concrete]).convert()


def _write(files: dict[str, bytes], card: ModelCard, folder: Path) -> None:
    for name, content in files.items():
        with atomic_write(folder / name) as file:
            file.write(content)
    card.write(folder / CARD)
