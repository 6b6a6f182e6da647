import math

import pytest
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from srl_common.cup import SERVO_TOPIC, Twist
from srl_common.images import decode
from srl_common.ros import to_stamp, twist_message
from srl_sim.arm import Arm
from srl_sim.node.drivers import ArmDriver
from srl_sim.scene import load_scene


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
