"""Simulator, encoder and catcher. `ros2 launch srl catch_sim.launch.py -s` lists the arguments."""

from srl.ros_launch import describe


def generate_launch_description():
    return describe('catch_sim')
