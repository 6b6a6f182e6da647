import numpy as np
import pytest
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from srl_sim.camera import Pinhole
from srl_sim.node import LATCHED, base_transform, fixed_transforms
from srl_sim.scene import load_scene


@pytest.mark.parametrize('name', ['distractor', 'lab'])
def test_the_transforms_put_a_point_of_the_field_where_the_camera_sees_it(name):
    camera = Pinhole(load_scene(name))
    field, optical = fixed_transforms(camera)
    assert (field.header.frame_id, field.child_frame_id) == ('odom', optical.header.frame_id)
    assert field.transform.rotation.w == 1
    place, turn = optical.transform.translation, optical.transform.rotation
    point = np.array([0.5, -1.0, 0.2])
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    local = rotation.inv().apply(point - [place.x, place.y, place.z])
    pixel = local[:2] / local[2] * camera.focal_px + camera.size_px / 2
    np.testing.assert_allclose(pixel, camera.project(point)[0])


def test_the_base_is_where_its_odometry_says():
    odometry = Odometry(header=Header(frame_id='odom'), child_frame_id='base_link')
    odometry.pose.pose.position.y, odometry.pose.pose.orientation.z = 2.0, 0.6
    moved = base_transform(odometry)
    assert (moved.header.frame_id, moved.child_frame_id) == ('odom', 'base_link')
    assert (moved.transform.translation.y, moved.transform.rotation.z) == (2, 0.6)


def test_the_simulator_publishes_its_transforms(ros):
    kind = pytest.importorskip('tf2_msgs.msg', reason='the wheels of ROS lack tf2_msgs').TFMessage
    ros.start('sim')
    moving = ros.listen(kind, 'tf')
    ros.wait_until(lambda: moving)
    fixed = ros.listen(kind, 'tf_static', LATCHED)
    ros.wait_until(lambda: fixed)
    frames = [each.child_frame_id for each in moving[0].transforms + fixed[0].transforms]
    assert frames == ['base_link', 'field', 'camera_optical_frame']
