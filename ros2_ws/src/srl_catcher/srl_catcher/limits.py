"""What the robot can do, and what it may."""

from typing import Any, Literal

from pydantic import Field, model_validator

from srl_common.config import Config

Drive = Literal['holonomic', 'differential', 'arm']
# An arm has less room than a base, and MoveIt Servo puts its commands 0.1 s into the future.
ARM_DEFAULTS = {'max_speed': 0.2, 'fence': 0.15, 'reaction_s': 0.15}


class Limits(Config):
    """In the odometry's units. The defaults are slow enough for a first run on a real robot."""

    drive: Drive = Field('holonomic', description='The kind of base, or an arm.')
    max_speed: float = Field(0.3, gt=0, le=1e4, description='Top speed, m/s.')
    max_acceleration: float = Field(0.5, gt=0, le=1e4, description='Top acceleration, m/s².')
    max_turn_rate: float = Field(1.0, gt=0, le=1e4, description='Differential drive only, rad/s.')
    max_turn_acceleration: float = Field(
        2.0, gt=0, le=1e4, description='Differential drive only, rad/s².'
    )
    reaction_s: float = Field(
        0.06, gt=0, le=2, description='Time from an odometry reading until a command acts.'
    )
    timeout_s: float = Field(
        0.2, gt=0, le=5, description='Stop when no estimate or odometry came for this long.'
    )
    max_delay_s: float = Field(
        0.3, gt=0, le=60, description='Stop when estimates or odometry arrive older than this.'
    )
    metres_per_unit: float = Field(1.0, gt=0, le=1e4, description="The size of the model's unit.")
    fence: float = Field(
        1.0,
        gt=0,
        le=1e4,
        description="The robot keeps within ±fence m on each of the field's axes.",
    )
    plane_height: float = Field(
        0.0, ge=-10, le=10, description="Arm only: the cup's z when it is on the catching plane, m."
    )
    height_margin: float = Field(
        0.05, ge=0.005, le=1, description='Arm only: the cup keeps this close to the plane, m.'
    )
    return_after_s: float = Field(
        0.0,
        ge=0,
        le=600,
        description="So long after a throw's last estimate, go to the field's origin; 0 never.",
    )
    simulated_base: bool = Field(
        False, description='Never for hardware: the base is not slow, and its odometry may jump.'
    )

    @model_validator(mode='before')
    @classmethod
    def _with_arm_defaults(cls, values: Any) -> Any:
        is_arm = isinstance(values, dict) and values.get('drive') == 'arm'
        return ARM_DEFAULTS | values if is_arm else values
