import math

import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseWithCovarianceStamped, TwistStamped
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Bool, Header

from srl_common.cup import SERVO_TOPIC, Twist
from srl_common.images import decode
from srl_common.ros import LOSSLESS, Acknowledger, to_stamp, twist_message
from srl_sim.arm import Arm
from srl_sim.node.drivers import ArmDriver
from srl_sim.scene import load_scene
from srl_sim.throws import Stream, draw_throw, throw_rng
from srl_tasks.catching.pairing import catcher_parameters


def test_a_monochrome_camera_sends_mono8_of_the_size_in_its_info(ros):
    ros.start('sim', scene='lab_mono')
    images, infos = (
        ros.listen(Image, 'camera/image_raw'),
        ros.listen(CameraInfo, 'camera/camera_info'),
    )
    ros.wait_until(lambda: images and infos)
    assert images[0].encoding == 'mono8'
    assert decode(images[0]).shape == (infos[0].height, infos[0].width, 3) == (192, 256, 3)
    assert decode(images[0]).std() > 5


def test_the_arm_follows_a_twist_only_as_servo_would(ros):
    scene, onward = load_scene('arm'), Twist((0.1, 0, 0))
    driver = ArmDriver(ros.node, scene, lockstep=True)
    twists = ros.talk(TwistStamped, SERVO_TOPIC)

    def send(stamp_s, frame='panda_link0', twist=onward):
        header = Header(stamp=to_stamp(stamp_s), frame_id=frame)
        twists.publish(TwistStamped(header=header, twist=twist_message(twist)))

    driver.set_time(5.0)
    for ignored in [(4.8,), (0,), (5, 'base_link'), (5, 'field', Twist((math.nan, 0, 0)))]:
        send(4.95)
        ros.wait_until(lambda: driver.command() == onward)
        send(*ignored)
        ros.wait_until(lambda: driver.command() == Twist())
    send(5.0)
    ros.wait_until(lambda: driver.command() == onward)
    driver.set_time(5.11)
    assert driver.command() == Twist()

    cup, field = driver.report(Arm(scene.robot))[0].pose.position, driver.field.transform
    assert (cup.x, cup.y) == pytest.approx((field.translation.x, field.translation.y))
    assert cup.z - field.translation.z == pytest.approx(scene.arm.plane_height)


def test_the_catcher_brings_the_simulated_cup_to_a_landing_point(ros, tmp_path):
    """The test stands in for the encoder, in lockstep."""
    (path := tmp_path / 'small.yaml').write_text('base: arm\nwindow: {size_px: 32}')
    scene = load_scene(path)
    x, y, _ = draw_throw(scene, throw_rng(3, Stream.LIVE, 0)).flight.landing.tolist()
    assert math.hypot(x, y) > 0.15
    ros.start('catcher', lockstep=True, use_sim_time=True, **catcher_parameters(scene))
    estimates = ros.talk(PoseWithCovarianceStamped, 'landing_estimate')
    acknowledge = Acknowledger(ros.node, lockstep=True)

    def on_image(image):
        estimate = PoseWithCovarianceStamped()
        estimate.header.stamp, estimate.header.frame_id = image.header.stamp, 'field'
        estimate.pose.pose.position = Point(x=x, y=y)
        estimate.pose.covariance[[0, 7]] = 1e-4
        estimates.publish(estimate)
        acknowledge(image.header.stamp)

    ros.node.create_subscription(Image, 'camera/image_raw', on_image, LOSSLESS)
    ros.start('sim', scene=path, seed=3, throws=1, lockstep=True, wait_for='catcher,tester')
    outcomes, joints = ros.listen(Bool, 'caught'), ros.listen(JointState, 'joint_states')
    ros.wait_until(lambda: outcomes)
    assert outcomes[0].data
    arm = Arm(scene.robot)
    arm.place = np.array(joints[-1].position)
    assert arm.position == pytest.approx(complex(x, y), abs=0.025)
