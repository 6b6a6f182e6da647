"""Writes a trained network as a model folder, and checks what was written."""

import hashlib
import io
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from srl_common import __version__
from srl_common.errors import SrlError
from srl_common.files import atomic_write
from srl_data.dataset.windows import Windows
from srl_encoder.encoder import Encoder
from srl_encoder.familiarity import UsualPicture
from srl_encoder.model import CARD, HEAD, TRAINED_FRAMES, TRUNK, WEIGHTS, ModelCard
from srl_training.evaluation import estimate_windows
from srl_training.export.calibration import averaging_of
from srl_training.export.graphs import head_graph, trunk_graph
from srl_training.framework import keras, tf
from srl_training.lineage import listed_frames
from srl_training.network.network import Network
from srl_training.objectives.metrics import distances
from srl_training.objectives.problem import Problem
from srl_training.objectives.scores import Scores

CHECKED_WINDOWS = 100
USUAL_FRAMES = 1000
# The export may differ by this share of the model's own error, or of a constant's.
MAX_SHARE_OF_ERROR, MAX_SHARE_OF_CONSTANT = 0.1, 1e-3
# An estimate this many times less sure than the usual one is withheld.
UNSURE_FACTOR = 3


class Export:
    """`usual_spread` is the median of the validation windows' expected errors.

    A network that `is_refitted` has trained on the held-out parts too.
    """

    def __init__(
        self, network: Network, problem: Problem, usual_spread: float, is_refitted: bool = False
    ) -> None:
        self._problem, start = problem, problem.start
        weights, frames = io.BytesIO(), io.BytesIO()
        network.save(weights)
        ids = problem.dataset.frame_ids[~problem.held_out | is_refitted]
        np.save(frames, np.union1d(ids, listed_frames(start)) if start else np.unique(ids))
        self._files = {
            TRUNK: trunk_graph(network),
            HEAD: head_graph(network),
            WEIGHTS: weights.getvalue(),
            TRAINED_FRAMES: frames.getvalue(),
        }
        architecture = network.architecture
        sources = [source.key for source in problem.dataset.sources]
        self._card = ModelCard(
            task=problem.task,
            dimension=architecture.width,
            trunk=architecture.trunk,
            sees_window=architecture.sees_window,
            decoder=architecture.decoder,
            parameters=network.parameters,
            errors={},
            error_scales=problem.labels.scales.tolist() if problem.standardised else (),
            target_offsets=network.head.target_centre.tolist(),
            sensor_scaling=architecture.sensor_scaling,
            max_spread=UNSURE_FACTOR * usual_spread if problem.task.withholds_unsure else None,
            averaging=averaging_of(network, problem),
            trained_on=(*dict.fromkeys([*(start.card.trained_on if start else ()), *sources]),),
            unlisted_sources=start.card.unlisted_sources if start else (),
            versions=_versions(),
            sha256={name: hashlib.sha256(file).hexdigest() for name, file in self._files.items()},
            keypoint_columns=network.trunks[0].keypoint_columns,
            usual_pictures=_usual_pictures(
                problem, problem.windows if is_refitted else problem.train
            ),
        )

    def checked(self, trial: Path, validation: Scores) -> Encoder:
        """The model as written to `trial`, if it predicts what the trained weights did."""
        self.write(trial)
        check_export(encoder := Encoder.load(trial), validation, self._problem)
        return encoder

    def write(self, folder: Path, **findings: Any) -> None:
        """The card is written last."""
        for name, content in self._files.items():
            with atomic_write(folder / name) as file:
                file.write(content)
        self._card.replace(**findings).write(folder / CARD)


def check_export(encoder: Encoder, trained: Scores, problem: Problem) -> None:
    rows = np.unique(np.linspace(0, len(trained.errors) - 1, CHECKED_WINDOWS).astype(int))
    exported, _ = estimate_windows(encoder, problem.dataset, problem.validation[rows])
    differences = distances(exported.prediction, trained.predictions[rows], problem.labels.scales)
    # Not the maximum: where two cells of a heat map tie, rounding may pick either patch.
    difference, error = np.median(differences), np.median(trained.errors)
    constant = trained.constant_errors.mean()
    if difference > max(MAX_SHARE_OF_ERROR * error, MAX_SHARE_OF_CONSTANT * constant):
        raise SrlError(
            f'the exported model predicts {difference:.3g} away from the trained one, whose own '
            f'error is {error:.3g}, so it was not written: this trunk gives other features in '
            'LiteRT than in TensorFlow; try another --seed or --trunk'
        )


def _usual_pictures(problem: Problem, windows: Windows) -> tuple[UsualPicture, ...]:
    frames = windows.compact()[0]
    sample = frames[:: max(len(frames) // USUAL_FRAMES, 1)]
    parts = (problem.dataset.iter_frames(sample, n) for n in range(len(problem.window.cameras)))
    return tuple(UsualPicture.of(frame for part in each for frame in part) for each in parts)


def _versions() -> dict[str, str]:
    return {
        'srl': __version__,
        'python': platform.python_version(),
        'tensorflow': tf.__version__,
        'keras': keras.__version__,
        **{name: version(name) for name in ('numpy', 'ai-edge-litert')},
    }
