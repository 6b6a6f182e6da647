"""The search as Python users and the command line call it."""

import os
import tempfile
from pathlib import Path
from typing import Any

from srl_common.parallel import running_on
from srl_data.dataset.dataset import Dataset
from srl_training.results import SearchResult
from srl_training.settings import SearchSettings


def search(
    dataset: Dataset | str | os.PathLike[str],
    tolerance: float | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    *,
    scheduler: str | None = None,
    **settings: Any,
) -> SearchResult:
    """Find the smallest state within `tolerance`, and write its model and report.

    `out` is the model folder, a new temporary one by default; the result's `model` names it.
    `settings` are the options of `srl search`, such as `decoder='mlp'`.
    Raises `srl.SrlError` when nothing is learned or no width passes.
    """
    if settings.get('start_from') is not None:
        settings['start_from'] = os.fspath(settings['start_from'])
    checked = SearchSettings.parse(settings | {'tolerance': tolerance}, 'search')
    dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
    folder = Path(tempfile.mkdtemp(prefix='srl-model-') if out is None else out)

    # Imported last: a mistake above shouldn't have to wait for TensorFlow.
    from srl_training.report.model_report import write_model_report
    from srl_training.search import search as run_search

    with running_on(scheduler, folder):
        result = run_search(dataset, folder, checked, overwrite)
    write_model_report(dataset, result)
    return result
