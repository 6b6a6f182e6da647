"""Records simulated throws. `ros2 launch srl record.launch.py -s` lists the arguments."""

from srl.ros_launch import describe


def generate_launch_description():
    return describe('record')
