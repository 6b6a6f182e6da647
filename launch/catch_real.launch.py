"""A real camera and base. `ros2 launch srl catch_real.launch.py -s` lists the arguments."""

from srl.ros_launch import describe


def generate_launch_description():
    return describe('catch_real')
