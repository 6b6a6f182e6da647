"""TensorFlow and Keras, set up before their first import. Other files take them from here."""

import os
from importlib.metadata import distributions

import numpy as np

from srl_common.errors import SrlError
from srl_common.streams import silenced

os.environ['KERAS_BACKEND'] = 'tensorflow'
os.environ.setdefault('TF_CPP_MIN_LOG_LEVEL', '3')
# Off by default on AMD processors, where it also speeds convolutions up.
os.environ.setdefault('TF_ENABLE_ONEDNN_OPTS', '1')
# By default the first process takes all of a GPU's memory.
os.environ.setdefault('TF_FORCE_GPU_ALLOW_GROWTH', 'true')


def _check_numpy() -> None:
    """TensorFlow declares that it runs on NumPy 1, so pip pairs the two."""
    installed = next(iter(distributions(name='tensorflow')), None)
    release = tuple(map(int, installed.version.split('.')[:2])) if installed else ()
    if np.__version__.startswith('1.') and release >= (2, 22):
        raise SrlError(
            f'TensorFlow crashes on NumPy {np.__version__} from 2.22 on: '
            "pip install 'tensorflow<2.22'"
        )


_check_numpy()
with silenced():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()

# A GPU's default rounds to 10 bits, which is coarser than a keypoint's motion.
tf.config.experimental.enable_tensor_float_32_execution(False)
tf.get_logger().setLevel('ERROR')

__all__ = ['keras', 'tf']
