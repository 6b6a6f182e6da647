import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from srl_sim.node.sim import LATCHED

tf2_msgs = pytest.importorskip('tf2_msgs.msg', reason='the wheels of ROS lack tf2')


@pytest.mark.parametrize('topic', ['tf_static', '/tf_static'])
def test_tf2_places_the_fence_before_any_throw(ros, topic):
    node = ros.start('catcher')
    placed = TransformStamped(header=Header(frame_id='odom'), child_frame_id='field')
    placed.transform.translation.x = 3.0
    ros.talk(tf2_msgs.TFMessage, topic, LATCHED).publish(tf2_msgs.TFMessage(transforms=[placed]))
    drawn = ros.listen(MarkerArray, 'markers')
    odometry = ros.talk(Odometry, 'odom')
    while_standing = Odometry(header=Header(frame_id='odom'), child_frame_id='base_link')

    def fence_is_drawn():
        odometry.publish(while_standing)
        return drawn and drawn[-1].markers[0].points

    ros.wait_until(fence_is_drawn)
    corners_x = [point.x for point in drawn[-1].markers[0].points]
    np.testing.assert_allclose([min(corners_x), max(corners_x)], [2, 4])
    assert 'Traceback' not in ros.stop(node)
