"""The simulator as a ROS node: a camera, a robot and a ball thrower."""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool, Header

from srl_common.config import Config
from srl_common.files import write_json
from srl_common.ros import LOSSLESS, SPIN_TIMEOUT_S, Audience, SrlNode, image_message, to_stamp
from srl_sim.node.camera import camera_info, camera_transform
from srl_sim.node.drivers import ArmDriver, BaseDriver, Driver
from srl_sim.scene import FIELD_FRAME, load_scene
from srl_sim.simulation import START_S, Event, Simulation
from srl_sim.world import Contact, World

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Parameters(Config):
    scene: str = Field('distractor', description='A built-in scene or a YAML file.')
    seed: int = Field(0, ge=0, le=2**31, description='Repeats a run.')
    throws: int = Field(0, ge=0, le=10**9, description='End after this many; 0 never ends.')
    first_throw: int = Field(0, ge=0, le=10**9, description="Skip this many of the seed's throws.")
    gui: bool = Field(False, description="Open PyBullet's window.")
    lockstep: bool = Field(False, description='Step on once each frame has been handled.')
    wander: bool = Field(False, description='Roam at random and ignore commands, for recording.')
    stamped_cmd_vel: bool = Field(True, description='cmd_vel is TwistStamped, not Twist.')
    wait_for: str = Field('', description='Names of the nodes to wait for, with commas between.')
    result_file: str = Field('', description='Write the final count here, as JSON.')


class SimNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('sim')
        self._settings = settings = self.parameters(Parameters)
        scene = load_scene(settings.scene)
        self._world = World(scene, settings.gui)
        self._simulation = Simulation(
            self._world, settings.seed, settings.throws, settings.wander, settings.first_throw
        )
        # Reliable publishers serve reliable and best-effort subscribers alike.
        self._images = self.create_publisher(Image, 'camera/image_raw', LOSSLESS)
        self._infos = self.create_publisher(CameraInfo, 'camera/camera_info', LOSSLESS)
        self._releases = self.create_publisher(PointStamped, 'release', LOSSLESS)
        self._touchdowns = self.create_publisher(PointStamped, 'touchdown', LOSSLESS)
        self._balls = self.create_publisher(PointStamped, 'ball', LOSSLESS)
        self._outcomes = self.create_publisher(Bool, 'caught', LOSSLESS)
        self._clocks = self.create_publisher(Clock, '/clock', LOSSLESS)
        self._driver: Driver = (
            ArmDriver(self, scene, settings.lockstep)
            if scene.arm
            else BaseDriver(self, settings.stamped_cmd_vel)
        )
        paced = [self._images, self._driver.poses]
        self._audience = Audience(self, settings.wait_for, paced, settings.lockstep)
        self._info = camera_info(self._world.camera)
        self._due_s = self._started_s = self._simulated_s = 0.0
        self._pose_owed = False
        self._transforms: Any = None
        # The wheels of ROS lack tf2's messages, and RViz as well.
        if find_spec('tf2_msgs'):
            from tf2_msgs.msg import TFMessage

            self._transforms = self.create_publisher(TFMessage, 'tf', LOSSLESS)
            fixed = TFMessage(transforms=[self._driver.field, camera_transform(self._world.camera)])
            self.create_publisher(TFMessage, 'tf_static', LATCHED).publish(fixed)

    def work(self) -> float:
        if not self._audience.connected() or self._audience.busy:
            return SPIN_TIMEOUT_S
        if self._pose_owed:
            # Only now, so that the catcher's answer takes in the encoder's for the same frame.
            self._publish_pose()
        elif self._simulation.finished:
            self.done = True
        elif self._settings.lockstep:
            self._step()
        else:
            now_s = time.monotonic()
            if now_s < self._due_s:
                return self._due_s - now_s
            self._started_s = self._started_s or now_s
            self._step()
            # A machine that falls behind slows the simulation; it never bursts to catch up.
            period_s = self._simulation.period_s
            self._due_s = max(self._due_s + period_s, now_s + period_s / 2)
        return 0.0

    def close(self) -> None:
        if self._started_s:
            speed = self._simulated_s / (time.monotonic() - self._started_s)
            self.get_logger().info(f'Simulated time ran at {speed:.2f} of real time.')
        self._world.close()
        score = self._simulation.score
        if not self._settings.wander:
            print(f'Caught {score.caught} of {score.throws} throws.', flush=True)
        if self._settings.result_file:
            result = {'throws': score.throws, 'caught': score.caught}
            write_json(Path(self._settings.result_file), result)

    def _step(self) -> None:
        tick = self._simulation.step(self._driver.command())
        self._driver.set_time(tick.time_s)
        self._simulated_s = tick.time_s - START_S
        stamp = to_stamp(tick.time_s)
        self._clocks.publish(Clock(clock=stamp))
        ball = self._world.loose_ball()
        for publisher, event in (
            (self._balls, None if ball is None else Event(tick.time_s, ball)),
            (self._releases, tick.release),
            (self._touchdowns, tick.touchdown),
        ):
            if event:
                publisher.publish(_point(event))
        if tick.outcome:
            self._outcomes.publish(Bool(data=tick.outcome is Contact.BASKET))
            number = self._settings.first_throw + self._simulation.score.throws
            self.get_logger().info(f'Throw {number}: {tick.outcome.value}')
        self._pose_owed = True
        if not self._settings.lockstep:
            self._publish_pose()
        self._info.header.stamp = stamp
        self._infos.publish(self._info)
        picture = self._world.render()
        picture = picture[..., 0] if self._world.scene.camera.monochrome else picture
        self._audience.publish(self._images, image_message(picture, self._info.header))

    def _publish_pose(self) -> None:
        pose, moved = self._driver.report(self._world.base)
        if self._transforms:
            self._transforms.publish(self._transforms.msg_type(transforms=[moved]))
        self._audience.publish(self._driver.poses, pose)
        self._pose_owed = False


def _point(event: Event) -> PointStamped:
    x, y, z = event.position.tolist()
    header = Header(stamp=to_stamp(event.time_s), frame_id=FIELD_FRAME)
    return PointStamped(header=header, point=Point(x=x, y=y, z=z))
