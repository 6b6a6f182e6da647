# A start for catch_real's params_file with an arm. These are its defaults: raise them in steps.
catcher:
  ros__parameters:
    drive: arm
    max_speed: 0.2
    max_acceleration: 0.5
    reaction_s: 0.15
    # The cup's box: fence each way from the field's origin, and height_margin from the plane.
    fence: 0.15
    height_margin: 0.05
    # The z of the cup's pose when its opening is on the catching plane.
    plane_height: 0.0
    # tf2 places the field. Or set use_tf2 to false, and give its pose in the arm's frame.
    use_tf2: true
    field_x: 0.0
    field_y: 0.0
    field_yaw: 0.0
