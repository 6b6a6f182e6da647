"""What the catcher's node takes beside the robot's limits."""

from pydantic import Field

from srl_catcher.limits import Limits


class Parameters(Limits):
    enabled: bool = Field(False, description='Start enabled, without a call to ~/enable.')
    dry_run: bool = Field(False, description='Publish on cmd_vel_dry_run, not to the robot.')
    stamped_cmd_vel: bool = Field(
        True, description='Publish TwistStamped, not Twist, unless the base takes only the other.'
    )
    clock_offset_s: float = Field(
        0.0, ge=-5e9, le=5e9, description="How far the camera's clock is ahead of this node's."
    )
    odom_clock_offset_s: float = Field(
        0.0, ge=-5e9, le=5e9, description="How far the odometry's clock is ahead of this node's."
    )
    averaged_estimates: bool = Field(
        False, description='Each estimate is of the whole flight so far: follow the newest.'
    )
    field_frame: str = Field('field', description='The frame_id that estimates must have.')
    use_tf2: bool = Field(True, description="Take the field's pose from tf2.")
    field_x: float = Field(0.0, ge=-1e4, le=1e4, description="The field's origin in odometry, m.")
    field_y: float = Field(0.0, ge=-1e4, le=1e4, description="The field's origin in odometry, m.")
    field_yaw: float = Field(0.0, ge=-7, le=7, description="The field's x axis in odometry, rad.")
    lockstep: bool = Field(False, description='Subscribe reliably and answer each odometry.')
    awaits_simulator: bool = Field(
        False, description='Log faults only: the robot starts after this node, and ends before it.'
    )
    cup_frame: str = Field(
        '', description='Arm only: take the pose of this frame from tf2, not that on cup_pose.'
    )
    arm_frame: str = Field(
        'panda_link0', description="Arm only: the level frame in which cup_frame's pose is taken."
    )
