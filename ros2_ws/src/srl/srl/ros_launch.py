"""A launch from `launches`, described for `ros2 launch`."""

import atexit
import json
import tempfile
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from srl.launches import Launch, NodeSpec, environment, launch_named
from srl_common.ros import ROSBAG_RECORDER
from srl_data.recorder_node import TOPICS


def describe(name: str) -> LaunchDescription:
    kind = launch_named(name)
    fields = kind.model_fields

    def start(context: Any) -> list[Any]:
        values = {key: context.launch_configurations[key] for key in fields}
        launch = kind.parse(values, f'launch {name}')
        return [
            _recorder(launch, node) if node.name == 'recorder' else _node(launch, node)
            for node in launch.nodes()
        ]

    declarations = [
        DeclareLaunchArgument(
            key,
            default_value=None if field.is_required() else _text(field.default),
            description=field.description,
        )
        for key, field in fields.items()
    ]
    variables = [SetEnvironmentVariable(*item) for item in environment().items()]
    return LaunchDescription([*declarations, *variables, OpaqueFunction(function=start)])


def _node(launch: Launch, node: NodeSpec) -> Node:
    parameters = dict(node.parameters)
    if 'wait_for' in parameters:
        parameters['wait_for'] = parameters['wait_for'].replace('recorder', ROSBAG_RECORDER)
    return Node(
        package=node.package,
        executable=node.name,
        name=node.name,
        namespace=launch.namespace or None,
        parameters=[parameters],
        remappings=list(node.remappings.items()),
        ros_arguments=['--log-level', launch.log_level],
        output='screen',
        respawn=node.respawn,
        respawn_delay=0.5,
        on_exit=partial(_after_exit, node),
    )


def _recorder(launch: Launch, node: NodeSpec) -> ExecuteProcess:
    """`ros2 bag record` can't acknowledge frames, so it keeps all that it hasn't written yet."""
    topics = [str(PurePosixPath('/', launch.namespace.strip('/'), topic)) for topic in TOPICS]
    with tempfile.NamedTemporaryFile('w', suffix='.yaml', delete=False) as qos:
        json.dump(
            {topic: {'history': 'keep_all', 'reliability': 'reliable'} for topic in topics}, qos
        )
    atexit.register(Path(qos.name).unlink)
    command = [
        *('ros2', 'bag', 'record', '--output', node.parameters['bag'], '--use-sim-time'),
        *('--storage', 'mcap', '--storage-preset-profile', 'zstd_fast'),
        *('--qos-profile-overrides-path', qos.name, '--disable-keyboard-controls'),
        *('--topics', *topics),
    ]
    return ExecuteProcess(cmd=command, output='screen', on_exit=partial(_after_exit, node))


def _after_exit(node: NodeSpec, event: Any, context: Any) -> Any:
    restarts = node.respawn and event.returncode < 0
    return None if restarts or context.is_shutdown else Shutdown()


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
