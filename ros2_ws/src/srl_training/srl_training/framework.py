"""TensorFlow and Keras, set up before their first import. Other files take them from here."""

import os

from srl_common.streams import silenced

os.environ['KERAS_BACKEND'] = 'tensorflow'
os.environ.setdefault('TF_CPP_MIN_LOG_LEVEL', '3')
# Off by default on AMD processors, where it also speeds convolutions up.
os.environ.setdefault('TF_ENABLE_ONEDNN_OPTS', '1')
# By default the first process takes all of a GPU's memory.
os.environ.setdefault('TF_FORCE_GPU_ALLOW_GROWTH', 'true')

with silenced():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()

# A GPU's default rounds to 10 bits, which is coarser than a keypoint's motion.
tf.config.experimental.enable_tensor_float_32_execution(False)
tf.get_logger().setLevel('ERROR')

__all__ = ['keras', 'tf']
