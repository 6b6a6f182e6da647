# A start for catch_real's params_file. These values are the defaults: raise the limits in steps.
catcher:
  ros__parameters:
    max_speed: 0.3
    max_acceleration: 0.5
    fence: 1.0
    # tf2 places the field. Or set use_tf2 to false, and give its pose in the odometry frame.
    use_tf2: true
    field_x: 0.0
    field_y: 0.0
    field_yaw: 0.0
