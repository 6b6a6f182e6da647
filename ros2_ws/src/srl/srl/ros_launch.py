"""A launch from `launches`, described for `ros2 launch`."""

from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node

from launch import LaunchDescription
from srl.launches import environment, launch_named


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
                on_exit=Shutdown(),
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


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
