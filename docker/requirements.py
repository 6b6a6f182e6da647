"""Prints what pip must install for srl and the named extras, in a ROS 2 environment.

Usage: python3 docker/requirements.py [sim] [train] [paper] | pip install -r /dev/stdin
"""

import re
import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / 'pyproject.toml').read_text())['project']
EXTRAS = ('sim', 'train', 'paper', 'gym', 'cluster')
# colcon-metadata reads the environment hook, and colcon needs the setup.py commands of setuptools.
BUILD_TOOLS = [
    'colcon-bash',
    'colcon-metadata',
    'colcon-python-setup-py',
    'colcon-recursive-crawl',
    'colcon-ros',
    'setuptools<80',
]


def of_extra(extra: str) -> list[str]:
    """An extra's requirements, with those of the extras that it includes."""
    lines = []
    for line in PROJECT['optional-dependencies'][extra]:
        if included := re.fullmatch(r'srl\[(.*)\]', line):
            lines += [line for name in included[1].split(',') for line in of_extra(name)]
        else:
            lines.append(line)
    return lines


def requirements(extras: list[str]) -> list[str]:
    lines = PROJECT['dependencies'] + [line for extra in extras for line in of_extra(extra)]
    # ROS's cv_bridge is built against NumPy 1, on which TensorFlow crashes from 2.22 on.
    caps = ['numpy<2']
    if any(line.startswith('tensorflow') for line in lines):
        caps.append('tensorflow<2.22')
    return lines + caps + BUILD_TOOLS


if __name__ == '__main__':
    if unknown := set(sys.argv[1:]) - set(EXTRAS):
        sys.exit(f'Error: {min(unknown)} is no extra for ROS: name any of {", ".join(EXTRAS)}')
    print(*requirements(sys.argv[1:]), sep='\n')
