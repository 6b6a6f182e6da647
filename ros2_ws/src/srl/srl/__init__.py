"""Learn the smallest state that a robot task needs from its camera, and run it live.

Each name is imported on first use, so `import srl` needs neither TensorFlow nor ROS.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from srl_common import __version__

if TYPE_CHECKING:
    from srl.api import search
    from srl.labelling import label
    from srl_common.errors import SrlError
    from srl_data.dataset.dataset import Dataset
    from srl_data.dataset.episode import Episode
    from srl_data.sources.recordings import read_frames
    from srl_encoder.encoder import Encoder
    from srl_training.trunks.base import Trunk

_HOMES = {
    'Dataset': 'srl_data.dataset.dataset',
    'Episode': 'srl_data.dataset.episode',
    'Encoder': 'srl_encoder.encoder',
    'SrlError': 'srl_common.errors',
    'Trunk': 'srl_training.trunks.base',
    'label': 'srl.labelling',
    'read_frames': 'srl_data.sources.recordings',
    'search': 'srl.api',
}
__all__ = [
    'Dataset',
    'Encoder',
    'Episode',
    'SrlError',
    'Trunk',
    '__version__',
    'label',
    'read_frames',
    'search',
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'srl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
