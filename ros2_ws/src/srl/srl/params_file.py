"""Reads a ROS parameter file, and refuses whatever in it would reach no node."""

import difflib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from srl_common.config import Config
from srl_common.errors import SrlError
from srl_common.yaml_files import read_yaml

PARAMETERS = 'ros__parameters'


class _OfEveryNode(Config):
    use_sim_time: bool = False


def read_parameters(
    path: Path, namespace: str, nodes: dict[str, type[Config]]
) -> dict[str, dict[str, Any]]:
    """What the file gives each of `nodes`, whose classes list their parameters.

    As in ROS, the later of two sections wins.
    """
    given: dict[str, dict[str, Any]] = {name: {} for name in nodes}
    for section, values in _sections(read_yaml(path, as_text=True), path):
        # A node's plain name stands for that node in any namespace.
        pattern = f'/**/{section}' if section in nodes else section
        if not (matched := _matched_by_ros(pattern, namespace, list(nodes))):
            names = ', '.join(f'{namespace.rstrip("/")}/{name}' for name in nodes)
            raise SrlError(
                f'{path}: the section {section} matches no node of this launch ({names}): '
                'rename it or take it out'
            )
        keys = {name: [*nodes[name].model_fields, *_OfEveryNode.model_fields] for name in matched}
        for key, value in values.items():
            if not (takers := [name for name in matched if key in keys[name]]):
                close = difflib.get_close_matches(key.lower(), set().union(*keys.values()), 1)
                remedy = f'did you mean {close[0]}?' if close else 'check its section and indent'
                raise SrlError(f'{path}: no node of the section {section} takes {key}: {remedy}')
            for name in takers:
                given[name][key] = value
    return {name: _typed(given[name], kind, f'{path}, {name}') for name, kind in nodes.items()}


def _sections(tree: Any, path: Path, name: str = '') -> Iterator[tuple[str, dict[str, Any]]]:
    """Each section's name, with its namespaces joined, and its parameters."""
    for key, branch in tree.items():
        if key == PARAMETERS and name and (isinstance(branch, dict) or branch == ''):
            yield name, branch or {}
        elif key != PARAMETERS and isinstance(branch, dict):
            joined = f'{name.rstrip("/")}/{key.lstrip("/")}' if name else key
            yield from _sections(branch, path, joined)
        else:
            raise SrlError(
                f'{path}: {key} is out of place: indent each parameter under "{PARAMETERS}:", '
                "and that under its node's name"
            )


def _matched_by_ros(pattern: str, namespace: str, names: list[str]) -> list[str]:
    """The nodes that ROS gives a section of this name to. Only a node can be asked."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    with tempfile.NamedTemporaryFile('w', suffix='.yaml') as file:
        json.dump({pattern: {PARAMETERS: {'matched': True}}}, file)
        file.flush()
        matched = []
        try:
            for name in names:
                node = rclpy.create_node(
                    name,
                    namespace=namespace,
                    context=context,
                    cli_args=['--ros-args', '--params-file', file.name],
                    enable_rosout=False,
                    start_parameter_services=False,
                    automatically_declare_parameters_from_overrides=True,
                )
                if node.has_parameter('matched'):
                    matched.append(name)
                node.destroy_node()
        except rclpy_implementation.RCLInvalidROSArgsError:
            return []  # No node can have such a name.
        finally:
            context.shutdown()
    return matched


def _typed(texts: dict[str, Any], kind: type[Config], origin: str) -> dict[str, Any]:
    common = {key: texts[key] for key in texts if key in _OfEveryNode.model_fields}
    own = {key: texts[key] for key in texts if key not in common}
    return {
        **_OfEveryNode.parse(common, origin).model_dump(exclude_unset=True),
        **kind.parse(own, origin).model_dump(exclude_unset=True),
    }
