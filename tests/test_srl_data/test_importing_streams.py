"""Imports of several cameras, of sensors, and of deep pixels."""

import numpy as np
import pytest

from srl import SrlError
from srl_common.task import CAMERA, Camera, Sensor, Window
from srl_data.sources.model_inputs import StreamChoice, open_inputs
from support import recordings as make
from support.importing import import_as
from support.recordings import EPOCH_S

TARGET = ['/joints.position[elbow]']


@pytest.fixture(scope='module')
def bag(tmp_path_factory):
    """The wrist camera runs at 15 Hz, and stops for a second."""
    wrist = [
        ('/wrist', make.image(EPOCH_S + n / 15 + 0.001, make.shade(n, (32, 64))))
        for n in range(61)
        if not 30 < n < 45
    ]
    joints = [
        ('/joints', make.joints(EPOCH_S + n / 7, elbow=n / 7, wrist=-n / 7)) for n in range(29)
    ]
    messages = make.in_order(make.camera(4), wrist, joints)
    return make.write_bag(tmp_path_factory.mktemp('streams') / 'bag', messages)


def test_cameras_and_sensors_are_brought_onto_the_first_camera(bag, tmp_path):
    streams = {'topic': ['camera', '/wrist'], 'sensor': ['/joints.position[wrist]']}
    dataset, account = import_as([bag], tmp_path, target=TARGET, **streams)
    window = dataset.task.window
    shapes = {camera.name: camera.shape for camera in window.cameras}
    assert shapes == {'/camera': (32, 32, 3), '/wrist': (32, 64, 3)}
    assert dict(window.sensors[0]) == {
        'name': '/joints.position[wrist]',
        'names': ('position[wrist]',),
        'message_type': 'sensor_msgs/msg/JointState',
    }
    times_s, rows = dataset.stamps_s - EPOCH_S, np.arange(len(dataset.stamps_s))
    np.testing.assert_allclose(dataset.sensors[:, 0], -times_s, atol=1e-5)
    np.testing.assert_allclose(dataset.frames(rows)[:, 0, 0, 0] / 30, times_s, atol=1e-5)
    np.testing.assert_allclose(dataset.frames(rows, 1)[:, 0, 0, 0] / 15, times_s, atol=0.035)
    assert account['left_out'] == {'frames with no sample of /wrist near their stamp': 27}
    assert account['frames_kept'] == 120 - 27


def test_a_sensor_may_be_the_target_only_ahead(bag, tmp_path):
    settings = {'topic': ['/camera'], 'sensor': ['joints.position'], 'target': TARGET}
    for horizons in ({}, {'horizons_s': '0,0.5'}):
        with pytest.raises(SrlError, match='both a sensor and the target'):
            import_as([bag], tmp_path, **settings, **horizons)
    dataset, _ = import_as([bag], tmp_path, horizons_s='0.5', **settings)
    assert dataset.task.window.cameras[0].name == CAMERA


def test_a_ten_bit_camera_is_stored_at_its_true_levels(tmp_path):
    pixels = np.full((32, 32), 880, np.uint16)
    frames = [('/camera', make.image(EPOCH_S + n / 30, pixels, 'mono16')) for n in range(30)]
    joints = [('/joints', make.joints(EPOCH_S + n / 10, elbow=n)) for n in range(11)]
    bag = make.write_bag(tmp_path / 'bag', make.in_order(frames, joints))
    dataset, _ = import_as([bag], tmp_path / 'data', target=TARGET)
    assert dataset.task.window.cameras[0].bits == 10
    assert dataset.frames(np.arange(1)).max() == 220
    eight_bit = make.write_bag(tmp_path / 'other', make.in_order(make.camera(1), joints))
    with pytest.raises(SrlError, match='bits is 10 against 16'):
        import_as([bag, eight_bit], tmp_path / 'mixed', target=TARGET)


def test_a_sensor_that_is_never_a_number_is_named(tmp_path):
    joints = [('/joints', make.joints(EPOCH_S + n / 10, elbow=n, idle=np.nan)) for n in range(11)]
    bag = make.write_bag(tmp_path / 'bag', make.in_order(make.camera(1), joints))
    with pytest.raises(SrlError, match=r'position\[idle\] is NaN throughout'):
        import_as([bag], tmp_path / 'data', target=TARGET, sensor=['/joints.position[idle]'])


def test_a_prediction_gets_the_moments_that_the_import_stored(bag, tmp_path):
    streams = {'topic': ['/camera', '/wrist'], 'sensor': ['/joints.position[wrist]']}
    dataset, _ = import_as([bag], tmp_path, target=TARGET, **streams)
    with open_inputs(bag, dataset.task.window, StreamChoice()) as inputs:
        moments = list(inputs)
    whole = [moment for moment in moments if moment.pictures]
    assert len(moments) == 120
    assert [moment.stamp_s for moment in whole] == dataset.stamps_s.tolist()
    sensors = [moment.sensors[streams['sensor'][0]] for moment in whole]
    np.testing.assert_allclose(sensors, dataset.sensors)
    wrist = [moment.pictures['/wrist'] for moment in whole]
    np.testing.assert_array_equal(wrist, dataset.frames(np.arange(len(whole)), 1))


def test_a_bag_that_was_written_topic_by_topic_is_predicted_on_in_order_of_time(tmp_path):
    joints = [('/joints', make.joints(EPOCH_S + n / 10, elbow=n / 10)) for n in range(41)]
    logged = [(*each, make.stamp_of(each[1])) for each in make.camera(4) + joints]
    bag = make.write_bag(tmp_path / 'bag', logged)
    window = Window(cameras=(Camera(),), sensors=(Sensor(name='arm', names=('arm[0]',)),))
    with open_inputs(bag, window, StreamChoice(sensors=['/joints.position'])) as inputs:
        angles = [moment.sensors['arm'][0] for moment in inputs]
    np.testing.assert_allclose(angles, np.arange(120) / 30, atol=1e-5)
    with (
        pytest.raises(SrlError, match='no messages on arm'),
        open_inputs(bag, window, StreamChoice()),
    ):
        pass
