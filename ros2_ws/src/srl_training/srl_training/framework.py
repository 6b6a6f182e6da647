"""TensorFlow and Keras, set up before their first import. Other files take them from here."""

import os

from srl_common.streams import silenced

os.environ['KERAS_BACKEND'] = 'tensorflow'
os.environ.setdefault('TF_CPP_MIN_LOG_LEVEL', '3')
# Off by default on AMD processors, where it also speeds convolutions up.
os.environ.setdefault('TF_ENABLE_ONEDNN_OPTS', '1')

with silenced():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()

tf.get_logger().setLevel('ERROR')

__all__ = ['keras', 'tf']
