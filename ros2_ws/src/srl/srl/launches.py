"""The arguments and nodes of each launch, shared by the launch files and `srl launch`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.yaml_files import read_yaml

MODULES = {
    'sim': 'srl_sim.node',
    'encoder': 'srl_encoder.node',
    'catcher': 'srl_catcher.node',
    'recorder': 'srl_data.recorder_node',
    'player': 'srl_data.player_node',
}
# Fast DDS's default buffers lose every large best-effort image.
DDS_PROFILE = Path(__file__).parent / 'params' / 'fastdds.xml'


@dataclass
class NodeSpec:
    """`name` is the node's and its executable's. With `respawn`, it restarts after a crash."""

    name: str
    parameters: dict[str, Any]
    remappings: dict[str, str] = field(default_factory=dict)
    respawn: bool = False

    @property
    def package(self) -> str:
        return MODULES[self.name].partition('.')[0]


class Launch(Config):
    """Fields are launch arguments. A launch ends as soon as one of its nodes does."""

    namespace: str = Field('', description='Namespace of the nodes and their topics.')
    params_file: str = Field('', description='ROS parameter file; launch arguments override it.')
    log_level: Literal['debug', 'info', 'warn', 'error', 'fatal'] = Field(
        'info', description='Log level of the nodes.'
    )
    use_sim_time: bool = Field(True, description='Take the time from /clock.')

    def nodes(self) -> list[NodeSpec]:
        """Check the arguments, so that a bad one stops the launch before any node starts."""
        raise NotImplementedError

    def node(self, name: str, *arguments: str, **derived: Any) -> NodeSpec:
        """A node with the named launch `arguments` and the `derived` values as its parameters."""
        passed = {argument: getattr(self, argument) for argument in arguments}
        fields = type(self).model_fields
        chosen = {key: value for key, value in passed.items() if value != fields[key].default}
        return NodeSpec(name, derived | passed | self._from_file(name) | chosen)

    def recorder(self, bag: str) -> list[NodeSpec]:
        if bag and Path(bag).exists():
            raise SrlError(f'{bag} exists already: record into a new folder')
        return [self.node('recorder', 'lockstep', bag=bag)] if bag else []

    def _from_file(self, name: str) -> dict[str, Any]:
        if not self.params_file:
            return {}
        sections = _sections(read_yaml(Path(self.params_file)), self.params_file)
        full_name = f'{self.namespace.strip("/").lower()}/{name}'
        parameters: dict[str, Any] = {}
        for key in ('**', name, f'**/{name}', full_name):
            parameters |= sections.get(key, {})
        return parameters


def _sections(tree: Any, origin: str, prefix: str = '') -> dict[str, dict[str, Any]]:
    """The parameters in a ROS parameter file, by node name without its leading slash."""
    if not isinstance(tree, dict):
        raise SrlError(f'{origin}: {prefix} belongs in a "ros__parameters:" section of a node')
    if prefix and isinstance(tree.get('ros__parameters'), dict):
        return {prefix: tree['ros__parameters']}
    sections: dict[str, dict[str, Any]] = {}
    for key, branch in tree.items():
        sections |= _sections(branch, origin, f'{prefix}/{key.strip("/")}'.lstrip('/'))
    return sections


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

    def nodes(self) -> list[NodeSpec]:
        from srl_sim.scene import load_scene
        from srl_tasks.catching.pairing import check_model, limits_for

        arguments = ('scene', 'seed', 'throws', 'gui', 'lockstep', 'result_file')
        listeners = 'encoder,catcher' + ',recorder' * bool(self.record)
        sim = self.node('sim', *arguments, wait_for=listeners)
        encoder = self.node('encoder', 'model', 'lockstep', 'use_sim_time')
        scene = load_scene(sim.parameters['scene'])
        check_model(encoder.parameters['model'], scene)
        limits = limits_for(scene).model_dump()
        catcher = self.node(
            'catcher', 'lockstep', 'use_sim_time', enabled=True, use_tf2=False, **limits
        )
        return [sim, encoder, catcher, *self.recorder(self.record)]


class CatchReal(Launch):
    """Encoder and catcher on a real camera and base. The catcher starts disabled, and slow."""

    model: str = Field(description='A model folder trained on this camera.')
    camera: str = Field(
        'camera/image_raw',
        description='The image topic; CompressedImage if it ends in /compressed.',
    )
    odom: str = Field('odom', description="The base's odometry topic.")
    cmd_vel: str = Field('cmd_vel', description="The base's command topic.")
    stamped_cmd_vel: bool = Field(True, description='The base takes TwistStamped, not Twist.')
    drive: Literal['holonomic', 'differential'] = Field(
        'holonomic', description='The kind of base.'
    )
    metres_per_unit: float = Field(0.0, ge=0, description="The model's unit, if it isn't metres.")
    dry_run: bool = Field(False, description='Publish on cmd_vel_dry_run, never on cmd_vel.')
    use_sim_time: bool = Field(False, description='Take the time from /clock.')

    def nodes(self) -> list[NodeSpec]:
        from srl_encoder.model import ModelFolder

        compressed = self.camera.endswith('/compressed')
        encoder = self.node('encoder', 'model', 'use_sim_time', compressed=compressed)
        suffix = '/compressed' if encoder.parameters['compressed'] else ''
        encoder.remappings = {f'camera/image_raw{suffix}': self.camera}
        catcher = self.node('catcher', 'stamped_cmd_vel', 'drive', 'dry_run', 'use_sim_time')
        catcher.remappings = {'odom': self.odom, 'cmd_vel': self.cmd_vel}
        unit = ModelFolder(self.model).landing_unit(catcher.parameters.get('field_frame', 'field'))
        if self.metres_per_unit:
            catcher.parameters['metres_per_unit'] = self.metres_per_unit
        if unit != 'm' and 'metres_per_unit' not in catcher.parameters:
            raise SrlError(
                f'{self.model} predicts in {unit!r}: give its size with metres_per_unit:='
            )
        encoder.respawn = True
        return [encoder, catcher]


class Record(_Simulated):
    """The simulator throws while the robot roams, and a bag is recorded. Run again, it resumes."""

    bag: str = Field('runs/bag', description='The folder to record into.')
    throws: int = Field(300, ge=1, description='How many throws.')
    lockstep: bool = Field(
        True, description='Step on once each frame is handled, not in real time.'
    )

    def nodes(self) -> list[NodeSpec]:
        from srl_sim.scene import load_scene
        from srl_tasks.catching.recording import plan_recording

        sim = self.node('sim', 'scene', 'seed', 'gui', 'lockstep', wander=True, wait_for='recorder')
        scene = load_scene(sim.parameters['scene'])
        folder, done = plan_recording(Path(self.bag), scene, sim.parameters['seed'])
        if done >= self.throws:
            return []
        sim.parameters |= {'first_throw': done, 'throws': self.throws - done}
        return [sim, *self.recorder(str(folder))]


class Replay(Launch):
    """A bag or a video through the encoder."""

    bag: str = Field(description='A bag or a video.')
    topic: str = Field('', description="The image topic; by default, the bag's only one.")
    model: str = Field('default', description='A model folder, or "default".')
    lockstep: bool = Field(
        False, description='Step on once each frame is handled, not in real time.'
    )
    record: str = Field('', description='Record an MCAP bag into this new folder.')

    def nodes(self) -> list[NodeSpec]:
        from srl_common.images import is_compressed
        from srl_data.sources.recordings import open_recording
        from srl_encoder.model import ModelFolder

        with open_recording(Path(self.bag), self.topic or None) as recording:
            first = next(recording.shots(), None)
        compressed = first is not None and is_compressed(first.image)
        listeners = 'encoder' + ',recorder' * bool(self.record)
        player = self.node('player', 'bag', 'topic', 'lockstep', wait_for=listeners)
        encoder = self.node(
            'encoder', 'model', 'lockstep', 'use_sim_time', reliable=True, compressed=compressed
        )
        ModelFolder(encoder.parameters['model']).verify()
        return [player, encoder, *self.recorder(self.record)]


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
    profile = os.environ.get('FASTRTPS_DEFAULT_PROFILES_FILE', str(DDS_PROFILE))
    # SIGTERM to `ros2 launch`, or SIGKILL to either launcher, would leave the nodes running.
    return {'FASTRTPS_DEFAULT_PROFILES_FILE': profile, 'SRL_LAUNCHER_PID': str(os.getpid())}
