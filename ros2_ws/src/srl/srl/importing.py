"""Chooses the labeller that an import's options ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srl_data.importing import run
from srl_data.importing.settings import ImportSettings
from srl_data.importing.track_labels import FieldLabeller, ValueLabeller
from srl_tasks.catching.landing_labels import LandingLabeller


def import_sources(
    paths: Sequence[Path], out: Path, settings: ImportSettings, append: bool, overwrite: bool
) -> dict[str, Any]:
    kind = FieldLabeller if settings.target else LandingLabeller
    labeller = ValueLabeller if settings.values else kind
    return run.import_sources(paths, out, settings, labeller, append, overwrite)
