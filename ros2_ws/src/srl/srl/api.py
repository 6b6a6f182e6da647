"""The search as Python users and the command line call it."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srl_common.errors import SrlError
from srl_common.parallel import running_on
from srl_common.task import FUTURE
from srl_data.dataset.dataset import Dataset
from srl_encoder.model import ModelFolder
from srl_training.search.results import SearchResult
from srl_training.settings import SearchSettings

if TYPE_CHECKING:
    from srl_training.trunks.base import Trunk


def search(
    dataset: Dataset | str | os.PathLike[str],
    tolerance: float | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    *,
    trunk: 'str | Trunk | None' = None,
    scheduler: str | None = None,
    **settings: Any,
) -> SearchResult:
    """Find the smallest state within `tolerance`, and write its model and report.

    On a dataset with no labels, that is the smallest state that predicts the future.
    `out` is the model folder, a new temporary one by default; the result's `model` names it.
    `settings` are the options of `srl search`, such as `decoder='mlp'`.
    Raises `srl.SrlError` when nothing is learned or no width passes.
    """
    for key in ('start_from', 'weights'):
        if settings.get(key) is not None:
            settings[key] = os.fspath(settings[key])
    own_trunk = None if trunk is None or isinstance(trunk, str) else trunk
    settings['trunk'] = getattr(own_trunk, 'name', trunk)
    checked = SearchSettings.parse(settings | {'tolerance': tolerance}, 'search')
    dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
    folder = Path(tempfile.mkdtemp(prefix='srl-model-') if out is None else out)

    # Imported last: a mistake above shouldn't have to wait for TensorFlow.
    from srl_training.future.run import search_future
    from srl_training.future.transfer import Transferred
    from srl_training.report.future_report import write_future_report
    from srl_training.report.model_report import write_model_report
    from srl_training.search.run import search as run_search
    from srl_training.trunks.base import Trunk

    if own_trunk is not None and not isinstance(own_trunk, Trunk):
        raise SrlError(f'trunk must be a name or an instance of srl.Trunk, not {own_trunk!r}')

    if dataset.task.target.role == FUTURE:
        result = search_future(dataset, folder, checked, overwrite)
        write_future_report(dataset, result)
        return result
    start = None if checked.start_from is None else ModelFolder(checked.start_from)
    if start and start.card.task.target.role == FUTURE:
        own_trunk = Transferred.of(start, checked, folder)
        checked = checked.replace(start_from=None)
    with running_on(scheduler, folder):
        result = run_search(dataset, folder, checked, overwrite, own_trunk)
    write_model_report(dataset, result)
    return result
