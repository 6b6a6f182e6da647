"""`srl import`, without the cost of a process."""

from srl import Dataset
from srl.importing import import_sources
from srl_tasks.catching.labels.settings import CatchingImportSettings


def import_as(sources, out, append=False, overwrite=False, **settings):
    """The dataset, and the account of the first source. New frames are small by default."""
    if not append and not (sources[0] / 'dataset.json').exists():
        settings = {'size': 32} | settings
    checked = CatchingImportSettings.parse(settings, 'import')
    account = import_sources(sources, out, checked, append, overwrite)
    return Dataset(out), account['sources'][str(sources[0])]
