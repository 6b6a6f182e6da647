"""What every node needs: starting and stopping, parameters, QoS and stamps."""

import os
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from geometry_msgs.msg import Twist as TwistMessage
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from srl_common.config import Config
from srl_common.cup import CupPose, Twist
from srl_common.errors import SrlError

SPIN_TIMEOUT_S = 0.05
SETTLE_S = 0.5
# In lockstep, each message is answered here with its stamp, and the node's name as frame_id.
HANDLED = 'handled'
# Deep enough that a reliable subscriber that lags for a moment loses nothing.
LOSSLESS = QoSProfile(depth=100)


class SrlNode(Node):
    """Runs under `run_node` until it is `done` or interrupted."""

    done = False

    def work(self) -> float:
        """Called between callbacks. Returns how long to wait for the next one, in seconds."""
        return SPIN_TIMEOUT_S

    def close(self) -> None:
        """Called last, while publishing still works."""

    def parameters[Parameters: Config](
        self, kind: type[Parameters], defaults: dict[str, Any] | None = None
    ) -> Parameters:
        """Declare each field of `kind` as a read-only parameter, and return their values.

        `defaults` take the place of the fields' own.
        """
        values = {}
        for name, schema in kind.model_json_schema()['properties'].items():
            # Dynamic typing, because YAML reads "12" as an integer even where a float is meant.
            descriptor = ParameterDescriptor(
                description=schema.get('description', ''), read_only=True, dynamic_typing=True
            )
            low, high = schema.get('minimum', schema.get('exclusiveMinimum')), schema.get('maximum')
            if low is not None and high is not None and schema['type'] == 'integer':
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
            elif low is not None and high is not None:
                span = FloatingPointRange(from_value=float(low), to_value=float(high))
                descriptor.floating_point_range = [span]
            default = (defaults or {}).get(name, schema['default'])
            try:
                value = self.declare_parameter(name, default, descriptor).value
            except rclpy.exceptions.InvalidParameterValueException:
                raise SrlError(f'parameter {name} must lie between {low} and {high}') from None
            values[name] = str(value) if schema['type'] == 'string' else value
        # Not an error: a wildcard section may hold other nodes' parameters.
        if unknown := [name for name in self._parameter_overrides if not self.has_parameter(name)]:
            self.get_logger().warning(f'Unknown parameters are ignored: {", ".join(unknown)}')
        return kind.parse(values, 'parameter')

    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer on the steady clock, which keeps running when simulated time stops."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def diagnose(self, report: Callable[[], tuple[bytes, str, dict[str, Any]]]) -> None:
        """Publish `report()`, a level, a message and values, on /diagnostics every second."""
        publisher = self.create_publisher(DiagnosticArray, '/diagnostics', 10)

        def publish() -> None:
            level, message, values = report()
            status = DiagnosticStatus(
                level=level,
                name=self.get_fully_qualified_name(),
                message=message,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
            header = Header(stamp=self.get_clock().now().to_msg())
            publisher.publish(DiagnosticArray(header=header, status=[status]))

        self.every(1.0, publish)


def run_node(make: Callable[[], SrlNode]) -> None:
    """Run a node to a clean end: on Ctrl-C, on SIGTERM, or when its launcher is gone.

    Ctrl-Z ends it too. Suspended, it would leave its last command in force; and behind a
    suspended launcher it would run on while its user takes it for stopped.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        # Under nohup, the terminal's end is to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: signals.append(number))
    # rclpy's own handlers would shut the context down before a last message can go out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while True:
                launcher = _launcher_status()
                if signal.SIGTSTP in signals or launcher == psutil.STATUS_STOPPED:
                    raise SrlError(f"{node.get_name()} can't be suspended, and has ended")
                if signals or node.done or launcher == psutil.STATUS_ZOMBIE:
                    break
                executor.spin_once(timeout_sec=node.work())
        finally:
            node.close()
            # Left to the garbage collector, its guard may go first, and rclpy prints a traceback.
            executor.shutdown()
            node.destroy_node()
    except (SrlError, OSError) as error:
        sys.exit(f'Error: {error}')
    finally:
        rclpy.try_shutdown()


def _launcher_status() -> str:
    """A launcher that is gone counts as a zombie, and a node that has none is its own."""
    try:
        return psutil.Process(int(os.environ.get('SRL_LAUNCHER_PID', os.getpid()))).status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_ZOMBIE


def sensor_qos(reliable: bool) -> QoSProfile:
    """Best-effort hears any publisher, and a queue of one never serves an old reading."""
    return LOSSLESS if reliable else QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def image_message(picture: np.ndarray, header: Header) -> Image:
    """The picture is RGB, or grey with no third axis."""
    height, width = picture.shape[:2]
    encoding = 'rgb8' if picture.ndim == 3 else 'mono8'
    layout = {'height': height, 'width': width, 'encoding': encoding, 'step': picture[0].size}
    # The message copies bytes in one go, but an ndarray value by value.
    return Image(header=header, data=picture.tobytes(), **layout)


def twist_message(twist: Twist) -> TwistMessage:
    linear, angular = (Vector3(x=float(x), y=float(y), z=float(z)) for x, y, z in twist)
    return TwistMessage(linear=linear, angular=angular)


def cup_message(cup: CupPose, header: Header) -> PoseStamped:
    position = Point(x=cup.position.real, y=cup.position.imag, z=cup.height)
    orientation = Quaternion(**dict(zip('xyzw', cup.orientation, strict=True)))
    return PoseStamped(header=header, pose=Pose(position=position, orientation=orientation))


def to_stamp(time_s: float) -> Time:
    seconds, nanoseconds = divmod(round(time_s * 1e9), 10**9)
    return Time(sec=seconds, nanosec=nanoseconds)


class Acknowledger:
    """In lockstep, tells the source of frames that this node is done with a stamp."""

    def __init__(self, node: Node, lockstep: bool) -> None:
        self._name = node.get_name()
        self._publisher = node.create_publisher(Header, HANDLED, LOSSLESS) if lockstep else None

    def __call__(self, stamp: Time) -> None:
        if self._publisher:
            self._publisher.publish(Header(stamp=stamp, frame_id=self._name))


class Audience:
    """The nodes that a source of frames waits for: to connect and, in lockstep, to keep up."""

    def __init__(self, node: Node, names: str, publishers: list[Any], lockstep: bool) -> None:
        self._node, self._publishers = node, publishers
        self._names = {name.strip() for name in names.split(',') if name.strip()}
        self._lockstep = lockstep
        self._connected_s: float | None = None
        self._owed: set[tuple[str, int, int]] = set()
        self._listeners: dict[str, set[str]] = {}
        if lockstep:
            node.create_subscription(Header, HANDLED, self._on_handled, LOSSLESS)

    def connected(self) -> bool:
        """Whether all have subscribed, and have had a moment to find each other."""
        if self._connected_s is None:
            namespace = self._node.get_namespace()
            for publisher in self._publishers:
                found = self._node.get_subscriptions_info_by_topic(publisher.topic_name)
                names = {
                    info.node_name for info in found if info.node_namespace in (namespace, '/')
                }
                self._listeners[publisher.topic_name] = names & self._names
            if self._names <= set().union(*self._listeners.values()):
                self._connected_s = time.monotonic()
            return False
        return time.monotonic() - self._connected_s > SETTLE_S

    def publish(self, publisher: Any, message: Any) -> None:
        if self._lockstep:
            stamp, listeners = message.header.stamp, self._listeners[publisher.topic_name]
            self._owed |= {(name, stamp.sec, stamp.nanosec) for name in listeners}
        publisher.publish(message)

    @property
    def busy(self) -> bool:
        return bool(self._owed)

    def _on_handled(self, header: Header) -> None:
        self._owed.discard((header.frame_id, header.stamp.sec, header.stamp.nanosec))
