"""Chooses the labeller that an import's options ask for."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from srl_common.errors import SrlError
from srl_common.task import FUTURE
from srl_data.dataset.dataset import Dataset
from srl_data.importing import run
from srl_data.importing.labelling import Labeller
from srl_data.importing.settings import ImportSettings
from srl_data.importing.track_labels import FieldLabeller
from srl_data.importing.value_labels import ValueLabeller
from srl_data.sources.base import Recording
from srl_data.sources.recordings import BagRecording
from srl_tasks.catching.labels.labeller import LandingLabeller, warn_of_unscored_throws
from srl_tasks.catching.labels.settings import CatchingImportSettings

logger = logging.getLogger(__name__)


def import_sources(
    paths: Sequence[Path],
    out: Path,
    settings: CatchingImportSettings,
    append: bool,
    overwrite: bool,
) -> dict[str, Any]:
    if settings.labels and len(paths) > 1:
        raise SrlError('a CSV describes one recording: import each with its own, and --append')
    labeller = partial(_labeller, settings=settings)
    account = run.import_sources(paths, out, settings, labeller, append, overwrite)
    dataset = Dataset(out)
    if dataset.task.scored_at:
        warn_of_unscored_throws(dataset)
    if dataset.task.target.role == FUTURE and not (settings.action or settings.reward):
        logger.warning(
            'There are no labels, so a search on %s will learn to predict its future. To learn '
            'labels, import again with --overwrite and --labels, --values or --target.',
            out,
        )
    return account


def _labeller(recording: Recording, settings: CatchingImportSettings) -> Labeller:
    if settings.values:
        return ValueLabeller(recording, settings)
    catching = settings.given(sorted(settings.model_fields_set - set(ImportSettings.model_fields)))
    others = settings.given(['target', 'points', 'action', 'reward'])
    if not catching and (others or not _has_touchdowns(recording)):
        return FieldLabeller(recording, settings)
    if given := others or settings.given(['horizons_s', 'units']):
        raise SrlError(
            f'{given} cannot go with the landing points of {catching or "a touchdown topic"}: '
            'name other labels with --values or --target'
        )
    return LandingLabeller(recording, settings)


def _has_touchdowns(recording: Recording) -> bool:
    topics = recording.bag.topics if isinstance(recording, BagRecording) else ()
    return any(topic.rpartition('/')[2] == 'touchdown' for topic in topics)
