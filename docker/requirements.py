"""Prints what pip must install for srl and the named extras, in a ROS 2 Jazzy environment.

Usage: python3 docker/requirements.py [sim] [train] [paper] | pip install -r /dev/stdin
"""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / 'pyproject.toml').read_text())['project']
extras = [line for extra in sys.argv[1:] for line in project['optional-dependencies'][extra]]
outside = [line for line in project['dependencies'] + extras if not line.startswith('srl[')]
# Jazzy's cv_bridge is built against NumPy 1, and colcon needs the setup.py commands of setuptools.
print(*outside, 'numpy<2', 'setuptools<80', sep='\n')
