"""What the base can do, and what it may."""

from typing import Literal

from pydantic import Field

from srl_common.config import Config


class Limits(Config):
    """In the odometry's units. The defaults are slow enough for a first run on a real robot."""

    drive: Literal['holonomic', 'differential'] = Field(
        'holonomic', description='The kind of base.'
    )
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
    simulated_base: bool = Field(
        False, description='Never for hardware: the base is not slow, and its odometry may jump.'
    )
