"""A user's own trunk, from outside the package."""

import numpy as np
import pytest

import srl
from support import cli
from support.dots import dots

pytestmark = pytest.mark.slow

OWN_TRUNK = """
import keras
import srl


class Coarse(srl.Trunk):
    channels: int = 4

    def build(self, camera):
        layers = keras.layers
        convolution = layers.Conv2D(self.channels, 4, 4, activation='relu')
        return keras.Sequential([convolution, layers.Flatten(), layers.Dense(8)])
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / 'own_trunk.py').write_text(OWN_TRUNK)
    (metadata := tmp_path / 'own_trunk-1.dist-info').mkdir()
    (metadata / 'METADATA').write_text('Name: own-trunk\nVersion: 1\n')
    (metadata / 'entry_points.txt').write_text('[srl.trunks]\ncoarse = own_trunk:Coarse\n')
    monkeypatch.syspath_prepend(tmp_path)
    import own_trunk

    return own_trunk


def test_a_trunk_of_a_few_lines_is_searched_exported_and_run_in_the_node(installed, tmp_path, ros):
    from sensor_msgs.msg import Image, JointState

    from support.ros import image_at

    dataset = dots(tmp_path / 'data', lambda place, *_: place)
    result = srl.search(dataset, out=tmp_path / 'm', trunk=installed.Coarse(channels=6), effort=0.5)
    assert (result.trunk, result.dimension, result.verdict) == ('coarse', 2, 'good')
    assert cli.figures('inspect', result.model)['trunk']['config']['channels'] == 6

    # The node's process can't import the trunk's class, and needs none.
    stamps_s, frames, targets = list(dataset.episodes())[-1]
    ros.start('encoder', lockstep=True, model=result.model)
    predictions, camera = ros.listen(JointState, 'prediction'), ros.talk(Image, 'camera/image_raw')
    for frame, stamp_s in zip(frames, stamps_s + 1, strict=True):
        camera.publish(image_at(frame, stamp_s))
    ros.wait_until(lambda: len(predictions) == 4)
    np.testing.assert_allclose([each.position for each in predictions], targets[2:], atol=1.5)

    # The entry point names it for a search that goes on from that model.
    again = srl.search(dataset, out=tmp_path / 'n', start_from=result.model, width=2, effort=0.01)
    assert again.trunk == 'coarse'
    assert again.probes[0].errors['mean'] <= result.probes[-2].errors['mean'] + 1e-4


def test_an_unknown_trunk_and_an_option_of_another_are_refused(installed, throws, tmp_path):
    for settings, named in (
        ({'trunk': 'corse'}, 'keypoints, .*coarse'),
        ({'trunk': installed.Coarse}, 'an instance of srl.Trunk'),
        ({'freeze_trunk': True}, 'goes with --preset paper'),
        ({'trunk': 'coarse', 'preset': 'paper'}, 'a trunk of its own'),
        ({'trunk': 'coarse', 'start_from': 'default'}, 'its trunk is keypoints'),
    ):
        with pytest.raises(srl.SrlError, match=named):
            srl.search(throws, out=tmp_path / 'model', **settings)
    assert not (tmp_path / 'model').exists()
