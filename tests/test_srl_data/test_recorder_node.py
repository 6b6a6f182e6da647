import time

from sensor_msgs.msg import Imu
from std_msgs.msg import Header, String

from srl_common.ros import to_stamp
from srl_data.sources.bags import Bag


def test_any_standard_type_is_recorded_with_a_header_or_without(ros, tmp_path):
    topics = 'imu:sensor_msgs/msg/Imu,note:std_msgs/msg/String'
    node = ros.start('recorder', bag=tmp_path / 'bag', topics=topics)
    imu, notes = ros.talk(Imu, 'imu'), ros.talk(String, 'note')
    notes.publish(String(data='hello'))
    imu.publish(Imu(header=Header(stamp=to_stamp(now_s := time.time()))))
    ros.spin(1)
    assert 'Traceback' not in ros.stop(node)
    with Bag(tmp_path / 'bag') as bag:
        [(_, _, note)] = bag.messages([f'{ros.namespace}/note'])
        [(_, _, reading)] = bag.messages([f'{ros.namespace}/imu'])
    assert note.data == 'hello'
    assert reading.header.stamp.sec == int(now_s)


def test_an_unknown_type_is_refused_before_the_bag_is_made(ros, tmp_path):
    node = ros.start('recorder', bag=tmp_path / 'bag', topics='imu:sensor_msgs/Imu')
    assert node.wait(60) == 1
    assert 'standard message type' in ros.stop(node)
    assert not (tmp_path / 'bag').exists()
