"""The arguments and nodes of each launch, shared by the launch files and `srl launch`."""

import json
import os
import re
import signal
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from srl_catcher.limits import Drive
from srl_common.config import Config
from srl_common.cup import SERVO_TOPIC
from srl_common.errors import SrlError

MODULES = {
    'sim': 'srl_sim.node',
    'encoder': 'srl_encoder.node',
    'catcher': 'srl_catcher.node',
    'recorder': 'srl_data.recorder_node',
    'player': 'srl_data.player_node',
}
RECORDED_TOPICS = {
    'release': 'geometry_msgs/msg/PointStamped',
    'touchdown': 'geometry_msgs/msg/PointStamped',
    'camera/camera_info': 'sensor_msgs/msg/CameraInfo',
    'camera/image_raw': 'sensor_msgs/msg/Image',
    'camera/image_raw/compressed': 'sensor_msgs/msg/CompressedImage',
    'latent': 'sensor_msgs/msg/JointState',
    'prediction': 'sensor_msgs/msg/JointState',
    'landing_point': 'geometry_msgs/msg/PointStamped',
    'landing_estimate': 'geometry_msgs/msg/PoseWithCovarianceStamped',
}
BASE_TOPICS = {'odom': 'nav_msgs/msg/Odometry'}
ARM_TOPICS = {
    'cup_pose': 'geometry_msgs/msg/PoseStamped',
    'joint_states': 'sensor_msgs/msg/JointState',
}
OUTCOME_TOPICS = {'ball': 'geometry_msgs/msg/PointStamped', 'caught': 'std_msgs/msg/Bool'}
# Fast DDS's default buffers lose every large best-effort image.
DDS_PROFILE = Path(__file__).parent / 'params' / 'fastdds.xml'
# Kilted's name for it, and Jazzy's.
DDS_PROFILE_VARIABLES = ('FASTDDS_DEFAULT_PROFILES_FILE', 'FASTRTPS_DEFAULT_PROFILES_FILE')


@dataclass
class NodeSpec:
    """`name` is the node's and its executable's. With `respawn`, it restarts after a crash.

    `chosen` names the parameters that the user gave, in an argument or in the parameter file.
    """

    name: str
    parameters: dict[str, Any]
    chosen: set[str]
    remappings: dict[str, str] = field(default_factory=dict)
    respawn: bool = False

    @property
    def package(self) -> str:
        return MODULES[self.name].partition('.')[0]

    def ros_arguments(self) -> list[str]:
        """The parameters and remappings, as they follow --ros-args."""
        arguments = []
        for key, value in self.parameters.items():
            # As JSON, whose quotes keep a name such as "007" or "on" a string.
            arguments += ['--param', f'{key}:={json.dumps(value, ensure_ascii=False)}']
        for topic, to in self.remappings.items():
            arguments += ['--remap', f'{topic}:={to}']
        return arguments

    def restarts_after(self, status: int) -> bool:
        return self.respawn and status < 0

    def check_exit(self, status: int, was_stopped: bool = False) -> None:
        """Raises if the node failed. One that `was_stopped` while starting dies of that signal."""
        if status == 0 or (was_stopped and -status in (signal.SIGINT, signal.SIGTERM)):
            return
        cause = 'see its message above' if status > 0 else signal.strsignal(-status)
        raise SrlError(f'the {self.name} node failed: {cause}')


class Launch(Config):
    """Fields are launch arguments. A launch ends as soon as one of its nodes does.

    An argument that is given overrides the parameter file, and the file overrides the defaults.
    """

    namespace: str = Field('', description='Namespace of the nodes and their topics.')
    params_file: str = Field('', description='ROS parameter file; launch arguments override it.')
    log_level: Literal['debug', 'info', 'warn', 'error', 'fatal'] = Field(
        'info', description='Log level of the nodes.'
    )
    use_sim_time: bool = Field(True, description='Take the time from /clock.')

    @field_validator('namespace')
    @classmethod
    def _check_namespace(cls, namespace: str) -> str:
        if not re.fullmatch(r'(/[A-Za-z_]\w*)*/?', '/' + namespace.lstrip('/'), re.ASCII):
            raise ValueError('write names of letters, digits and _, with no digit first')
        return namespace

    @property
    def absolute_namespace(self) -> str:
        return '/' + self.namespace.strip('/')

    def nodes(self) -> list[NodeSpec]:
        """Check the arguments, so that a bad one stops the launch before any node starts."""
        nodes = self._nodes()
        if len({node.parameters.get('lockstep', False) for node in nodes}) > 1:
            raise SrlError(
                f'{self.params_file} sets lockstep for some nodes only, and they would wait '
                'for the others: use lockstep:= instead'
            )
        return nodes

    def _node_names(self) -> list[str]:
        raise NotImplementedError

    def _nodes(self) -> list[NodeSpec]:
        raise NotImplementedError

    def _node(self, name: str, *arguments: str, **defaults: Any) -> NodeSpec:
        """A node whose parameters are the named launch `arguments`, and other `defaults`."""
        passed = {argument: getattr(self, argument) for argument in arguments}
        given = {key: value for key, value in passed.items() if key in self.model_fields_set}
        chosen = self._from_file.get(name, {}) | given
        return NodeSpec(name, defaults | passed | chosen, set(chosen))

    def _fix(self, node: NodeSpec, **parameters: Any) -> NodeSpec:
        """Set parameters that the launch depends on, and that the file therefore can't have."""
        if taken := parameters.keys() & self._from_file.get(node.name, {}).keys():
            raise SrlError(
                f"{self.params_file}: this launch sets the {node.name} node's {min(taken)} "
                'itself: take it out of the file'
            )
        node.parameters |= parameters
        return node

    def _catcher(self, encoder: NodeSpec, *arguments: str, **defaults: Any) -> NodeSpec:
        from srl_encoder.model import ModelFolder

        averaged = ModelFolder(encoder.parameters['model']).card.averaging is not None
        return self._node(
            'catcher', *arguments, 'use_sim_time', averaged_estimates=averaged, **defaults
        )

    def _recorder(self, bag: str, more_topics: dict[str, str] = BASE_TOPICS) -> list[NodeSpec]:
        if not bag:
            return []
        if Path(bag).exists():
            raise SrlError(f'{bag} exists already: record into a new folder')
        kinds = RECORDED_TOPICS | more_topics
        topics = ','.join(f'{topic}:{kind}' for topic, kind in kinds.items())
        return [self._fix(self._node('recorder', 'lockstep'), bag=bag, topics=topics)]

    @cached_property
    def _from_file(self) -> dict[str, dict[str, Any]]:
        if not self.params_file:
            return {}
        from srl.params_file import read_parameters

        kinds = {name: import_module(MODULES[name]).Parameters for name in self._node_names()}
        return read_parameters(Path(self.params_file), self.absolute_namespace, kinds)


class _Simulated(Launch):
    scene: str = Field('distractor', description='A built-in scene or a YAML file.')
    seed: int = Field(0, ge=0, le=2**31, description='Repeats a run.')
    gui: bool = Field(False, description="Open PyBullet's window.")


class CatchSim(_Simulated):
    """The simulator throws, the encoder predicts, and the catcher drives."""

    model: str = Field('default', description='A model folder, or "default".')
    throws: int = Field(10, ge=0, description='End after this many throws; 0 never ends.')
    lockstep: bool = Field(
        False, description='Step on once each frame is handled, not in real time.'
    )
    record: str = Field('', description='Record an MCAP bag into this new folder.')
    result_file: str = Field('', description='Write the final count here, as JSON.')

    def _node_names(self) -> list[str]:
        return ['sim', 'encoder', 'catcher', *['recorder'] * bool(self.record)]

    def _nodes(self) -> list[NodeSpec]:
        from srl_sim.scene import load_scene
        from srl_tasks.catching.pairing import catcher_parameters, check_model

        sim = self._node('sim', 'scene', 'seed', 'throws', 'gui', 'lockstep', 'result_file')
        self._fix(sim, wait_for=','.join(self._node_names()[1:]))
        encoder = self._node('encoder', 'model', 'lockstep', 'use_sim_time')
        scene = load_scene(sim.parameters['scene'])
        check_model(encoder.parameters['model'], scene)
        catcher = self._catcher(encoder, 'lockstep', **catcher_parameters(scene))
        if (catcher.parameters['drive'] == 'arm') != bool(scene.arm):
            raise SrlError(
                f'{self.params_file} sets drive: {catcher.parameters["drive"]}, which the robot '
                f'of the scene {scene.name} has not: take it out, or name another scene'
            )
        topics = (ARM_TOPICS if scene.arm else BASE_TOPICS) | OUTCOME_TOPICS
        return [sim, encoder, catcher, *self._recorder(self.record, topics)]


class _GivenStreams(Launch):
    """A launch in which the user says where a model's cameras and sensors are."""

    cameras: str = Field(
        '', description="NAME=TOPIC, with commas between; by default, each camera's name."
    )
    sensors: str = Field(
        '', description="NAME=TOPIC.FIELD, with commas between; by default, each sensor's name."
    )
    clock_offset_s: float = Field(
        0.0, ge=-5e9, le=5e9, description="How far the cameras' clock is ahead of the others."
    )

    def _encoder(self, *arguments: str, **defaults: Any) -> NodeSpec:
        common = ('model', 'cameras', 'sensors', 'clock_offset_s', 'use_sim_time')
        return self._node('encoder', *common, *arguments, **defaults)

    def _check_streams(self, encoder: NodeSpec, lone_camera_argument: str) -> None:
        """`lone_camera_argument` is the argument that names the topic of a model's only camera."""
        from srl_encoder.model import ModelFolder
        from srl_encoder.node import Parameters

        given = encoder.parameters
        window = ModelFolder(given['model']).card.task.window
        places = Parameters(cameras=given['cameras'], sensors=given['sensors'])
        topics = places.camera_topics(window)
        places.sensor_fields(window)
        default = type(self).model_fields[lone_camera_argument].default
        if getattr(self, lone_camera_argument) != default and (places.cameras or len(topics) > 1):
            pairs = ','.join(f'{name}=TOPIC' for name in topics)
            raise SrlError(
                f'{lone_camera_argument}:= is for a lone camera that cameras does not name: '
                f'leave it out, and give cameras:={pairs}'
            )


class CatchReal(_GivenStreams):
    """Encoder and catcher on a real camera and robot. The catcher starts disabled, and slow."""

    model: str = Field(description='A model folder trained on this camera.')
    camera: str = Field(
        'camera/image_raw',
        description='The image topic; CompressedImage if it ends in /compressed.',
    )
    odom: str = Field('odom', description="The base's odometry topic.")
    cmd_vel: str = Field('cmd_vel', description="The base's command topic.")
    stamped_cmd_vel: bool = Field(True, description='The base takes TwistStamped, not Twist.')
    drive: Drive = Field('holonomic', description='The kind of base, or an arm.')
    cup_pose: str = Field('cup_pose', description="An arm's PoseStamped topic.")
    servo: str = Field(SERVO_TOPIC, description="MoveIt Servo's topic for twists.")
    metres_per_unit: float = Field(0.0, ge=0, description="The model's unit, if it isn't metres.")
    dry_run: bool = Field(False, description='Publish on cmd_vel_dry_run, not to the robot.')
    use_sim_time: bool = Field(False, description='Take the time from /clock.')

    def _node_names(self) -> list[str]:
        return ['encoder', 'catcher']

    def _nodes(self) -> list[NodeSpec]:
        from srl_encoder.model import ModelFolder

        compressed = self.camera.endswith('/compressed')
        encoder = self._encoder(compressed=compressed)
        self._check_streams(encoder, 'camera')
        suffix = '/compressed' if encoder.parameters['compressed'] else ''
        encoder.remappings = {f'camera/image_raw{suffix}': self.camera}
        encoder.respawn = True
        base = ('stamped_cmd_vel', 'drive', 'metres_per_unit', 'dry_run')
        catcher = self._catcher(encoder, *base, 'clock_offset_s')
        catcher.remappings = self._robot_topics(catcher.parameters['drive'])
        model = encoder.parameters['model']
        unit = ModelFolder(model).landing_unit(catcher.parameters.get('field_frame', 'field'))
        if not catcher.parameters['metres_per_unit']:
            if unit != 'm':
                raise SrlError(
                    f'{model} predicts in {unit!r}: give its size with metres_per_unit:='
                )
            catcher.parameters['metres_per_unit'] = 1.0
        return [encoder, catcher]

    def _robot_topics(self, drive: str) -> dict[str, str]:
        base, arm = (
            {'odom': 'odom', 'cmd_vel': 'cmd_vel'},
            {'cup_pose': 'cup_pose', 'servo': SERVO_TOPIC},
        )
        own, other = (arm, base) if drive == 'arm' else (base, arm)
        for argument, topic in other.items():
            if getattr(self, argument) != topic:
                raise SrlError(
                    f'{argument}:= does not go with drive:={drive}, '
                    f'whose topics are {":= and ".join(own)}:='
                )
        return {topic: getattr(self, argument) for argument, topic in own.items()}


class Record(_Simulated):
    """The simulator throws while the robot roams, and a bag is recorded. Run again, it resumes."""

    bag: str = Field('runs/bag', description='The folder to record into.')
    throws: int = Field(300, ge=1, description='How many throws.')
    lockstep: bool = Field(
        True, description='Step on once each frame is handled, not in real time.'
    )

    def _node_names(self) -> list[str]:
        return ['sim', 'recorder']

    def _nodes(self) -> list[NodeSpec]:
        from srl_sim.scene import load_scene
        from srl_tasks.catching.recording import plan_recording

        sim = self._node('sim', 'scene', 'seed', 'throws', 'gui', 'lockstep')
        scene = load_scene(sim.parameters['scene'])
        folder, done = plan_recording(Path(self.bag), scene, sim.parameters['seed'])
        self._fix(sim, wander=True, wait_for='recorder', first_throw=done)
        # The simulator's throws: 0, which a file can give, never ends.
        if sim.parameters['throws']:
            if done >= sim.parameters['throws']:
                return []
            sim.parameters['throws'] -= done
        return [sim, *self._recorder(str(folder), ARM_TOPICS if scene.arm else BASE_TOPICS)]


class Replay(_GivenStreams):
    """A bag or a video through the encoder."""

    bag: str = Field(description='A bag or a video.')
    topic: str = Field('', description="The image topic; by default, the bag's only one.")
    rate_hz: float = Field(0.0, ge=0, description="A video's rate, if its file doesn't give it.")
    model: str = Field('default', description='A model folder, or "default".')
    lockstep: bool = Field(
        False, description='Step on once each frame is handled, not in real time.'
    )
    record: str = Field('', description='Record an MCAP bag into this new folder.')

    def _node_names(self) -> list[str]:
        return ['player', 'encoder', *['recorder'] * bool(self.record)]

    def _nodes(self) -> list[NodeSpec]:
        from srl.replay import connect_streams
        from srl_encoder.model import ModelFolder

        encoder = self._fix(self._encoder('lockstep', reliable=True), compressed=False)
        model = ModelFolder(encoder.parameters['model'])
        model.verify()
        self._check_streams(encoder, 'topic')
        player = self._fix(
            self._node('player', 'bag', 'topic', 'rate_hz', 'lockstep'),
            wait_for=','.join(self._node_names()[1:]),
            streams='',
            clock_offset_s=encoder.parameters['clock_offset_s'],
        )
        connect_streams(model.card.task.window, player.parameters, encoder.parameters)
        return [player, encoder, *self._recorder(self.record)]


LAUNCHES: dict[str, type[Launch]] = {
    'catch_sim': CatchSim,
    'catch_real': CatchReal,
    'record': Record,
    'replay': Replay,
}


def launch_named(name: str) -> type[Launch]:
    if name not in LAUNCHES:
        raise SrlError(f'no launch {name}: name one of {", ".join(LAUNCHES)}')
    return LAUNCHES[name]


def environment() -> dict[str, str]:
    """What the nodes of a launch need in their environment."""
    chosen = [os.environ[name] for name in DDS_PROFILE_VARIABLES if os.environ.get(name)]
    profiles = dict.fromkeys(DDS_PROFILE_VARIABLES, chosen[0] if chosen else str(DDS_PROFILE))
    # The nodes watch their launcher, which can't stop them once it is killed or suspended.
    return profiles | {'SRL_LAUNCHER_PID': str(os.getpid())}
