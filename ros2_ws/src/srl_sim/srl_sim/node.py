"""The simulator as a ROS node: a camera, a base and a ball thrower."""

import cmath
import math
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geometry_msgs.msg import (
    Point,
    PointStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Twist,
    TwistStamped,
    Vector3,
)
from nav_msgs.msg import Odometry
from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from srl_common.config import Config
from srl_common.files import write_json
from srl_common.planar import STOP, Command
from srl_common.ros import (
    LOSSLESS,
    SPIN_TIMEOUT_S,
    Audience,
    SrlNode,
    image_message,
    run_node,
    to_stamp,
)
from srl_sim.camera import Pinhole
from srl_sim.scene import FIELD_FRAME, load_scene
from srl_sim.simulation import Event, Simulation, Tick
from srl_sim.world import World

CAMERA_FRAME, BASE_FRAME, ODOMETRY_FRAME = 'camera_optical_frame', 'base_link', 'odom'
# Like a real base, the robot stops when commands do.
COMMAND_TIMEOUT_S = 0.5
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Parameters(Config):
    scene: str = Field('distractor', description='A built-in scene or a YAML file.')
    seed: int = Field(0, ge=0, le=2**31, description='Repeats a run.')
    throws: int = Field(0, ge=0, le=10**9, description='End after this many; 0 never ends.')
    first_throw: int = Field(0, ge=0, le=10**9, description="Skip this many of the seed's throws.")
    gui: bool = Field(False, description="Open PyBullet's window.")
    lockstep: bool = Field(False, description='Step on once each frame has been handled.')
    wander: bool = Field(False, description='Roam at random and ignore cmd_vel, for recording.')
    stamped_cmd_vel: bool = Field(True, description='cmd_vel is TwistStamped, not Twist.')
    wait_for: str = Field('', description='Names of the nodes to wait for, with commas between.')
    result_file: str = Field('', description='Write the final count here, as JSON.')


class SimNode(SrlNode):
    def __init__(self) -> None:
        super().__init__('sim')
        self._settings = settings = self.parameters(Parameters)
        self._world = World(load_scene(settings.scene), settings.gui)
        self._simulation = Simulation(
            self._world, settings.seed, settings.throws, settings.wander, settings.first_throw
        )
        # Reliable publishers serve reliable and best-effort subscribers alike.
        self._images = self.create_publisher(Image, 'camera/image_raw', LOSSLESS)
        self._infos = self.create_publisher(CameraInfo, 'camera/camera_info', LOSSLESS)
        self._odometry = self.create_publisher(Odometry, 'odom', LOSSLESS)
        self._releases = self.create_publisher(PointStamped, 'release', LOSSLESS)
        self._touchdowns = self.create_publisher(PointStamped, 'touchdown', LOSSLESS)
        self._clocks = self.create_publisher(Clock, '/clock', LOSSLESS)
        command_type = TwistStamped if settings.stamped_cmd_vel else Twist
        self.create_subscription(command_type, 'cmd_vel', self._on_command, LOSSLESS)
        paced = [self._images, self._odometry]
        self._audience = Audience(self, settings.wait_for, paced, settings.lockstep)
        self._info = self._camera_info()
        self._tick = Tick()
        self._command, self._command_s = STOP, 0.0
        self._due_s = 0.0
        self._odometry_owed = False
        self._transforms: Any = None
        # The wheels of ROS lack tf2's messages, and RViz as well.
        if find_spec('tf2_msgs'):
            from tf2_msgs.msg import TFMessage

            self._transforms = self.create_publisher(TFMessage, 'tf', LOSSLESS)
            fixed = TFMessage(transforms=fixed_transforms(self._world.camera))
            self.create_publisher(TFMessage, 'tf_static', LATCHED).publish(fixed)

    def work(self) -> float:
        if not self._audience.connected() or self._audience.busy:
            return SPIN_TIMEOUT_S
        if self._odometry_owed:
            # Only now, so that the catcher's answer takes in the encoder's for the same frame.
            self._publish_odometry()
        elif self._simulation.finished:
            self.done = True
        elif self._settings.lockstep:
            self._step()
        else:
            now_s = time.monotonic()
            if now_s < self._due_s:
                return self._due_s - now_s
            self._step()
            # A machine that falls behind slows the simulation; it never bursts to catch up.
            period_s = self._simulation.period_s
            self._due_s = max(self._due_s + period_s, now_s + period_s / 2)
        return 0.0

    def close(self) -> None:
        self._world.close()
        score = self._simulation.score
        if not self._settings.wander:
            print(f'Caught {score.caught} of {score.throws} throws.', flush=True)
        if self._settings.result_file:
            result = {'throws': score.throws, 'caught': score.caught}
            write_json(Path(self._settings.result_file), result)

    def _on_command(self, message: Any) -> None:
        twist = message.twist if self._settings.stamped_cmd_vel else message
        command = Command(complex(twist.linear.x, twist.linear.y), twist.angular.z)
        self._command = command if all(map(cmath.isfinite, command)) else STOP
        self._command_s = self._tick.time_s

    def _step(self) -> None:
        fresh = self._tick.time_s - self._command_s <= COMMAND_TIMEOUT_S
        self._tick = tick = self._simulation.step(self._command if fresh else STOP)
        stamp = to_stamp(tick.time_s)
        self._clocks.publish(Clock(clock=stamp))
        for publisher, event in (
            (self._releases, tick.release),
            (self._touchdowns, tick.touchdown),
        ):
            if event:
                publisher.publish(_point(event))
        if tick.outcome:
            number = self._settings.first_throw + self._simulation.score.throws
            self.get_logger().info(f'Throw {number}: {tick.outcome.value}')
        self._odometry_owed = True
        if not self._settings.lockstep:
            self._publish_odometry()
        self._info.header.stamp = stamp
        self._infos.publish(self._info)
        self._audience.publish(self._images, image_message(self._world.render(), self._info.header))

    def _publish_odometry(self) -> None:
        base = self._world.base
        header = Header(stamp=to_stamp(self._tick.time_s), frame_id=ODOMETRY_FRAME)
        odometry = Odometry(header=header, child_frame_id=BASE_FRAME)
        position, velocity = odometry.pose.pose.position, odometry.twist.twist.linear
        position.x, position.y = base.position.real, base.position.imag
        velocity.x, velocity.y = base.velocity.real, base.velocity.imag
        turn = odometry.pose.pose.orientation
        turn.z, turn.w = math.sin(base.yaw / 2), math.cos(base.yaw / 2)
        odometry.twist.twist.angular.z = base.turn_rate
        if self._transforms:
            moved = self._transforms.msg_type(transforms=[base_transform(odometry)])
            self._transforms.publish(moved)
        self._audience.publish(self._odometry, odometry)
        self._odometry_owed = False

    def _camera_info(self) -> CameraInfo:
        camera = self._world.camera
        # In ROS, whole coordinates are the centres of pixels.
        focal, centre = camera.focal_px, (camera.size_px - 1) / 2
        return CameraInfo(
            header=Header(frame_id=CAMERA_FRAME),
            height=camera.size_px,
            width=camera.size_px,
            distortion_model='plumb_bob',
            d=[0.0] * 5,
            k=[focal, 0.0, centre, 0.0, focal, centre, 0.0, 0.0, 1.0],
            r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
            p=[focal, 0.0, centre, 0.0, 0.0, focal, centre, 0.0, 0.0, 0.0, 1.0, 0.0],
        )


def fixed_transforms(camera: Pinhole) -> list[TransformStamped]:
    """The field lies at the odometry's origin, and the camera stands in the field."""
    # Half a second to import, which a simulator without tf2 is spared.
    from scipy.spatial.transform import Rotation

    x, y, z = camera.position.astype(float).tolist()
    turn = dict(zip('xyzw', Rotation.from_matrix(camera.axes.T).as_quat().tolist(), strict=True))
    return [
        TransformStamped(header=Header(frame_id=ODOMETRY_FRAME), child_frame_id=FIELD_FRAME),
        TransformStamped(
            header=Header(frame_id=FIELD_FRAME),
            child_frame_id=CAMERA_FRAME,
            transform=Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(**turn)),
        ),
    ]


def base_transform(odometry: Odometry) -> TransformStamped:
    pose = odometry.pose.pose
    translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    return TransformStamped(
        header=odometry.header,
        child_frame_id=odometry.child_frame_id,
        transform=Transform(translation=translation, rotation=pose.orientation),
    )


def _point(event: Event) -> PointStamped:
    x, y, z = event.position.tolist()
    header = Header(stamp=to_stamp(event.time_s), frame_id=FIELD_FRAME)
    return PointStamped(header=header, point=Point(x=x, y=y, z=z))


def main() -> None:
    run_node(SimNode)


if __name__ == '__main__':
    main()
