"""The player's further streams, of the kinds that sensors use."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Image, Imu
from std_msgs.msg import ByteMultiArray

from srl_common.ros import Acknowledger
from srl_common.stamps import to_seconds
from support import recordings as make

TYPES = get_typestore(Stores.ROS2_JAZZY).types


@pytest.mark.slow
def test_sensors_with_arrays_no_stamp_or_no_header_are_played_in_lockstep(ros, tmp_path):
    frame, unstamped = (make.image(at_s, np.zeros((32, 32, 3), np.uint8)) for at_s in (1.0, 0.0))
    turn = TYPES['geometry_msgs/msg/Quaternion'](0.0, 0.0, 0.6, 0.8)
    vector, spread = TYPES['geometry_msgs/msg/Vector3'](1.0, 2.0, 3.0), np.arange(9.0)
    imu = TYPES['sensor_msgs/msg/Imu'](unstamped.header, turn, *(spread, vector) * 2, spread)
    layout = TYPES['std_msgs/msg/MultiArrayLayout']([], 0)
    switches = TYPES['std_msgs/msg/ByteMultiArray'](layout, np.array([1, 200], np.uint8))
    messages = [('/camera', frame, 1.0), ('/imu', imu, 1.1), ('/switches', switches, 1.2)]
    bag = make.write_bag(tmp_path / 'bag', messages)
    played, acknowledge = {}, Acknowledger(ros.node, lockstep=True)

    def hear(message):
        played[type(message)] = message
        if hasattr(message, 'header'):
            acknowledge(message.header.stamp)

    for kind, topic in ((Image, 'camera/image_raw'), (Imu, 'one'), (ByteMultiArray, 'two')):
        ros.node.create_subscription(kind, topic, hear, 10)
    streams = '/imu=one,switches=two'
    player = ros.start('player', bag=bag, streams=streams, lockstep=True, wait_for='tester')
    ros.wait_until(lambda: player.poll() is not None)
    assert player.returncode == 0, ros.stop(player)
    assert to_seconds(played[Imu].header.stamp) == pytest.approx(1.1)
    assert played[Imu].orientation.z == 0.6
    assert list(played[Imu].linear_acceleration_covariance) == list(spread)
    assert played[ByteMultiArray].data == [b'\x01', b'\xc8']
