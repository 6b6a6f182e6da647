"""Where an arm's cup is, and how it is to move. Both are in the arm's frame, whose z is up."""

from typing import Any, NamedTuple

from srl_common.planar import Command

Vector3 = tuple[float, float, float]
# Where MoveIt Servo takes twists, unless it is told otherwise.
SERVO_TOPIC = 'servo_node/delta_twist_cmds'


class CupPose(NamedTuple):
    """`orientation` is a quaternion: x, y, z, w."""

    position: complex
    height: float
    orientation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)


class Twist(NamedTuple):
    """A velocity in space, in m/s and rad/s."""

    linear: Vector3 = (0.0, 0.0, 0.0)
    angular: Vector3 = (0.0, 0.0, 0.0)

    @classmethod
    def of(cls, command: 'Command | Twist') -> 'Twist':
        if isinstance(command, Twist):
            return command
        velocity, turn_rate = command
        return cls((velocity.real, velocity.imag, 0.0), (0.0, 0.0, turn_rate))

    @classmethod
    def read(cls, message: Any) -> 'Twist':
        """From a Twist message, live or recorded."""
        return cls(*((part.x, part.y, part.z) for part in (message.linear, message.angular)))

    @property
    def planar(self) -> Command:
        return Command(complex(*self.linear[:2]), self.angular[2])
