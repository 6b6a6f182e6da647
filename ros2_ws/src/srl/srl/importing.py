"""Chooses the labeller that an import's options ask for, and uses what `srl label` fitted."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from srl_common.errors import SrlError
from srl_common.task import FUTURE
from srl_data.dataset.dataset import Dataset
from srl_data.dataset.store import Manifest
from srl_data.importing import run
from srl_data.importing.labelling import Labeller
from srl_data.importing.settings import ImportSettings
from srl_data.importing.track_labels import FieldLabeller
from srl_data.importing.value_labels import ValueLabeller
from srl_data.sources.base import Recording
from srl_data.sources.recordings import BagRecording
from srl_tasks.catching.finding.flights_file import FlightsFile, flights_path
from srl_tasks.catching.labels.label_file import LabelFile
from srl_tasks.catching.labels.labeller import LandingLabeller, warn_of_unscored_throws
from srl_tasks.catching.labels.settings import CatchingImportSettings
from srl_tasks.catching.synthesis.suited import suited_settings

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
    if fitted := _fitted_flights(settings):
        settings = _suited(settings, fitted, run.held_manifest(out) if append else None)
    labeller = partial(_labeller, settings=settings)
    account, sources = run.import_sources(paths, out, settings, labeller, append, overwrite)
    if fitted:
        account['settings'] = settings.model_dump(
            include={'gap_s', 'jitter_s', 'scored_lead_s', 'size'}
        )
    if fitted and (count := settings.synthetic_throws):
        # Here, since other imports need not wait for SciPy's optimisers to load.
        from srl_tasks.catching.synthesis.run import add_synthetic_throws

        account['synthetic'] = add_synthetic_throws(out, sources[0].key, fitted, count)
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


def _fitted_flights(settings: CatchingImportSettings) -> FlightsFile | None:
    """What `srl label` left beside the labels, if it is still of them."""
    if settings.labels and (path := flights_path(settings.labels)).is_file():
        fitted = FlightsFile.read(path)
        rows = LabelFile(settings.labels, settings.floor_point, settings.offset_s).throws.values()
        if any(fitted.throw_at(row.touchdown_s, row.x, row.y) for row in rows):
            return fitted
        logger.warning('Ignoring %s, since none of its throws is among the labels.', path)
    if settings.synthetic_throws and settings.given(['synthetic_throws']):
        raise SrlError('--synthetic-throws needs --labels from srl label, with its .flights.json')
    return None


def _suited(
    settings: CatchingImportSettings, fitted: FlightsFile, held: Manifest | None
) -> CatchingImportSettings:
    """What the user didn't set suits the flights, or is as in the dataset that they join."""
    given = {name: getattr(settings, name) for name in settings.model_fields_set}
    usual = suited_settings(fitted, given)
    if held:
        scored_at = held.task.scored_at
        usual = {'scored_lead_s': scored_at.value_s} if scored_at else {}
    return settings.parse(usual | given, 'import')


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
