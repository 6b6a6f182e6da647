"""A launch from `launches`, described for `ros2 launch`."""

import itertools
import sys
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from srl.launches import Launch, NodeSpec, environment, launch_named

# Arguments that `ros2 launch` takes for itself.
LAUNCHER_ARGUMENTS = {
    'emulate_tty',
    'launch-prefix',
    'launch-prefix-filter',
    'sigkill_timeout',
    'sigterm_timeout',
}


def describe(name: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(
            key,
            default_value=None if field.is_required() else _text(field.default),
            description=field.description,
        )
        for key, field in launch_named(name).model_fields.items()
    ]
    # The nodes start first, while an argument that was given can still be told from a default.
    # The group keeps the defaults from the launch files that are included after this one.
    start = OpaqueFunction(function=partial(_start, name))
    return LaunchDescription([GroupAction([start, *declarations])])


def _start(name: str, context: Any) -> list[Node]:
    kind, configurations = launch_named(name), context.launch_configurations
    given = {key: configurations[key] for key in kind.model_fields if key in configurations}
    # A file that includes this one has arguments of its own; otherwise, any other is a typo.
    if ('srl', f'{name}.launch.py') in itertools.pairwise(sys.argv):
        typed = dict(argument.split(':=', 1) for argument in context.argv)
        given |= {key: typed[key] for key in typed.keys() - LAUNCHER_ARGUMENTS}
    # The parameter file is matched in the namespace that an including file has pushed.
    pushed = configurations.get('ros_namespace', '')
    given['namespace'] = str(PurePosixPath('/', pushed, given.get('namespace', '')))
    launch = kind.parse(given, f'launch {name}')
    return [_node(launch, node) for node in launch.nodes()]


def _node(launch: Launch, node: NodeSpec) -> Node:
    return Node(
        package=node.package,
        executable=node.name,
        name=node.name,
        namespace=launch.absolute_namespace,
        ros_arguments=['--log-level', launch.log_level, *node.ros_arguments()],
        # An including file's SetParameter overrides the arguments above, but not these.
        parameters=[{key: node.parameters[key] for key in node.chosen}] if node.chosen else None,
        additional_env=environment(),
        output='screen',
        respawn=node.respawn,
        respawn_delay=0.5,
        on_exit=partial(_after_exit, node),
    )


def _after_exit(node: NodeSpec, event: Any, context: Any) -> Any:
    if node.restarts_after(event.returncode):
        return None
    # An exception shuts the launch down too, and is the only way to an exit status other than 0.
    node.check_exit(event.returncode, was_stopped=context.is_shutdown)
    return None if context.is_shutdown else Shutdown()


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
