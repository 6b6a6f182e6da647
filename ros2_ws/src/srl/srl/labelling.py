"""Labelling as Python users and the command line call it."""

import os
from pathlib import Path
from typing import Any

from srl_tasks.catching.finding import run
from srl_tasks.catching.finding.settings import LabelSettings


def label(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Find the throws in a bag, video or folder of pictures, and write their touchdowns to `out`.

    `settings` are the options of `srl label`, such as `marker_size_m=0.22`. The result is what
    that command prints. Raises `srl.SrlError` when there is no throw, or no field.
    """
    return run.label(Path(source), Path(out), LabelSettings.parse(settings, 'label'), overwrite)
