"""Loads each installed launch file under this Python, which stands for the one that `ros2` has.

No registry has ROS's `launch` and `launch_ros`, so stand-ins note the calls to them. This shows
that srl's side finds its dependencies and names real executables, and nothing about ROS's side.
"""

import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

install = Path(sys.argv[1])
actions, ros_actions = Mock(), Mock()
sys.modules |= {
    'launch.actions': actions,
    'launch.launch_description': Mock(),
    'launch_ros.actions': ros_actions,
}
ARGUMENTS = {
    'catch_real': {
        'model': 'default',
        'metres_per_unit': '0.1',
        'params_file': str(install / 'srl/share/srl/params/robot.yaml'),
    },
    'catch_sim': {'record': 'new'},
    'record': {},
    'replay': {'bag': 'bag'},
}

for path in sorted(install.glob('srl/share/srl/launch/*.launch.py')):
    ros_actions.reset_mock()
    runpy.run_path(str(path))['generate_launch_description']()
    given = ARGUMENTS.pop(path.name.removesuffix('.launch.py'))
    start = actions.OpaqueFunction.call_args.kwargs['function']
    assert len(start(SimpleNamespace(launch_configurations=given, argv=[]))) >= 2
    for call in ros_actions.Node.call_args_list:
        package, executable = call.kwargs['package'], call.kwargs['executable']
        assert os.access(install / package / 'lib' / package / executable, os.X_OK), executable
    print(f'{path.name} loads.')
assert not ARGUMENTS, f'not installed: {", ".join(ARGUMENTS)}'
assert os.access(install / 'srl/lib/srl/srl', os.X_OK), '`ros2 run srl srl` would find nothing'
