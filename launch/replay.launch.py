"""A bag through the encoder. `ros2 launch srl replay.launch.py -s` lists the arguments."""

from srl.ros_launch import describe


def generate_launch_description():
    return describe('replay')
