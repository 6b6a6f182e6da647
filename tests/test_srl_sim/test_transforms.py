import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from srl_sim.camera import Pinhole
from srl_sim.node.camera import camera_info, camera_transform
from srl_sim.node.drivers import BaseDriver
from srl_sim.node.sim import LATCHED
from srl_sim.robot import Base
from srl_sim.scene import Robot, load_scene


@pytest.mark.parametrize('name', ['distractor', 'lab', 'lab_tennis', 'arm'])
def test_the_transform_and_camera_info_put_a_point_of_the_field_where_the_camera_sees_it(name):
    scene = load_scene(name)
    camera = Pinhole(scene)
    optical, info = camera_transform(camera), camera_info(camera)
    assert (optical.header.frame_id, optical.child_frame_id) == ('field', info.header.frame_id)
    assert (info.width, info.height) == scene.frame_px
    place, turn = optical.transform.translation, optical.transform.rotation
    point = np.array([0.1, -0.2, 1.2])
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    local = rotation.inv().apply(point - [place.x, place.y, place.z])
    calibration = info.k.reshape(3, 3), np.array(info.d)
    pixel = cv2.projectPoints(local, np.zeros(3), np.zeros(3), *calibration)[0].ravel()
    # In ROS, whole coordinates are the centres of pixels.
    np.testing.assert_allclose(pixel + 0.5, camera.project(point)[0])


def test_the_base_is_where_its_odometry_says(ros):
    driver = BaseDriver(ros.node, stamped=True)
    odometry, moved = driver.report(Base(Robot(), 2j, yaw=1.0))
    assert (moved.header.frame_id, moved.child_frame_id) == ('odom', 'base_link')
    assert moved.transform.translation.y == odometry.pose.pose.position.y == 2
    assert moved.transform.rotation.z == pytest.approx(np.sin(0.5))
    assert (driver.field.header.frame_id, driver.field.transform.rotation.w) == ('odom', 1)


def test_the_simulator_publishes_its_transforms(ros):
    kind = pytest.importorskip('tf2_msgs.msg', reason='the wheels of ROS lack tf2_msgs').TFMessage
    ros.start('sim')
    moving = ros.listen(kind, 'tf')
    ros.wait_until(lambda: moving)
    fixed = ros.listen(kind, 'tf_static', LATCHED)
    ros.wait_until(lambda: fixed)
    frames = [each.child_frame_id for each in moving[0].transforms + fixed[0].transforms]
    assert frames == ['base_link', 'field', 'camera_optical_frame']
