"""A launch from `launches`, described for `ros2 launch`."""

from functools import partial
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from srl.launches import NodeSpec, environment, launch_named


def describe(name: str) -> LaunchDescription:
    kind = launch_named(name)
    fields = kind.model_fields

    def start(context: Any) -> list[Any]:
        values = {key: context.launch_configurations[key] for key in fields}
        launch = kind.parse(values, f'launch {name}')
        return [
            Node(
                package=node.package,
                executable=node.name,
                name=node.name,
                namespace=launch.namespace or None,
                parameters=[node.parameters],
                remappings=list(node.remappings.items()),
                ros_arguments=['--log-level', launch.log_level],
                output='screen',
                respawn=node.respawn,
                respawn_delay=0.5,
                on_exit=partial(_after_exit, node),
            )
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


def _after_exit(node: NodeSpec, event: Any, context: Any) -> Any:
    restarts = node.respawn and event.returncode < 0
    return None if restarts or context.is_shutdown else Shutdown()


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
