"""Sends an arm's twists to MoveIt Servo, once its settings show that it takes them as meant."""

from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from srl_catcher.limits import Limits
from srl_catcher.node.command_topic import CommandTopic
from srl_common.cup import SERVO_TOPIC

# Servo's parameters that are read. All but use_sim_time have the prefix moveit_servo.
SETTINGS = (
    'command_in_type',
    'scale.linear',
    'incoming_command_timeout',
    'command_out_type',
    'max_expected_latency',
    'apply_twist_commands_about_ee_frame',
    'use_sim_time',
)
# Servo must wait out two of the catcher's periods, and not go on for long after a killed catcher.
SHORTEST_TIMEOUT_S, LONGEST_TIMEOUT_S = 0.04, 0.25


class ServoTopic(CommandTopic):
    """A subscriber that isn't Servo is trusted to take metres and radians a second."""

    def __init__(self, node: Node, limits: Limits) -> None:
        super().__init__(node, SERVO_TOPIC, stamped=True)
        self._limits = limits
        self._clients: dict[str, Any] = {}
        self._requests: dict[str, Any] = {}
        # What is wrong with each subscriber, if anything.
        self._faults: dict[str, str] = {}

    @property
    def heard(self) -> bool:
        return not self.problem

    @property
    def problem(self) -> str:
        if not (self._faults and super().heard):
            topic = self._publisher.topic_name
            return f'nothing takes twists on {topic}: start Servo, or name its topic with servo:='
        return '; '.join(filter(None, self._faults.values()))

    def match_subscribers(self) -> None:
        """Servo's settings can change while it runs, so it is asked each time."""
        found = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        names = {f'{info.node_namespace.rstrip("/")}/{info.node_name}' for info in found}
        # ROS lists a subscriber as _NODE_NAME_UNKNOWN_ until it has discovered its node.
        if not all(name.startswith('/') and '_UNKNOWN_' not in name for name in names):
            return
        known, self._faults = self._faults, dict.fromkeys(names, '')
        for name in names:
            if self._node.count_services(f'{name}/pause_servo'):
                self._faults[name] = (
                    known.get(name, '')
                    if name in self._requests
                    else (f'{name} has not told its parameters')
                )
                self._ask(name)
        self._requests = {name: self._requests[name] for name in names & self._requests.keys()}

    def _ask(self, name: str) -> None:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(GetParameters, f'{name}/get_parameters')
        client = self._clients[name]
        if name in self._requests:
            client.remove_pending_request(self._requests[name])
        names = [key if key == 'use_sim_time' else f'moveit_servo.{key}' for key in SETTINGS]
        request = GetParameters.Request(names=names)
        self._requests[name] = client.call_async(request)
        self._requests[name].add_done_callback(partial(self._on_answer, name))

    def _on_answer(self, name: str, future: Any) -> None:
        values = [parameter_value_to_python(value) for value in future.result().values]
        fault = "has other parameters than Jazzy's Servo"
        if len(values) == len(SETTINGS) and None not in values:
            use_sim_time = bool(self._node.get_parameter('use_sim_time').value)
            fault = _fault(dict(zip(SETTINGS, values, strict=True)), self._limits, use_sim_time)
        if name in self._faults:
            self._faults[name] = fault and f'{name} {fault}'


def _fault(servo: dict[str, Any], limits: Limits, use_sim_time: bool) -> str:
    # A twist that is stamped ahead of Servo's clock never times out.
    if servo['use_sim_time'] != use_sim_time:
        return 'is on another clock than the catcher: give both the same use_sim_time'
    if not servo['apply_twist_commands_about_ee_frame']:
        return 'may turn the cup for a twist: set its apply_twist_commands_about_ee_frame to true'
    if servo['command_in_type'] != 'speed_units':
        return 'would rescale the twists: set its command_in_type to speed_units'
    if 0 < (most := servo['scale.linear']) < limits.max_speed:
        return f'caps speeds at {most:g} m/s: raise its scale.linear, or lower max_speed'
    if not SHORTEST_TIMEOUT_S <= servo['incoming_command_timeout'] <= LONGEST_TIMEOUT_S:
        return (
            f'follows a twist for {servo["incoming_command_timeout"]:g} s: set its '
            f'incoming_command_timeout between {SHORTEST_TIMEOUT_S} and {LONGEST_TIMEOUT_S}'
        )
    is_delayed = servo['command_out_type'] == 'trajectory_msgs/JointTrajectory'
    if is_delayed and servo['max_expected_latency'] > limits.reaction_s:
        return (
            f'delays twists by {servo["max_expected_latency"]:g} s: '
            'lower its max_expected_latency, or raise reaction_s'
        )
    return ''
