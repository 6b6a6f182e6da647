"""Chooses the labeller that an import's options ask for."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from srl_common.errors import SrlError
from srl_data.dataset.dataset import Dataset
from srl_data.importing import run
from srl_data.importing.track_labels import FieldLabeller, ValueLabeller
from srl_tasks.catching.labels.labeller import LandingLabeller, warn_of_unscored_throws
from srl_tasks.catching.labels.settings import CatchingImportSettings


def import_sources(
    paths: Sequence[Path],
    out: Path,
    settings: CatchingImportSettings,
    append: bool,
    overwrite: bool,
) -> dict[str, Any]:
    if settings.labels and len(paths) > 1:
        raise SrlError('a CSV describes one recording: import each with its own, and --append')
    kind = FieldLabeller if settings.target else LandingLabeller
    labeller = partial(ValueLabeller if settings.values else kind, settings=settings)
    account = run.import_sources(paths, out, settings, labeller, append, overwrite)
    if not settings.has_tracks:
        warn_of_unscored_throws(Dataset(out))
    return account
