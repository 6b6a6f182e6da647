# An ordinary lab, in metres: a tennis ball, and a camera high in a corner of the room.
name: lab
unit: m
field_size: 2.0
room: {size: 6.0, height: 3.0}
floor_color: [0.5, 0.5, 0.55]
floor_texture: 0.4
objects: {flat: 4, tall: 3}
ball:
  diameter: 0.067
  color: [0.8, 0.95, 0.15]
  restitution: 0.7
  drag: 0.08
  launch_height: [0.6, 1.0]
  flight_s: [0.9, 1.1]
camera:
  position: [2.6, -2.6, 2.4]
  look_at: [0, 0, 0.7]
  up: [0, 0, 1]
  fov_deg: 42
  rate_hz: 60
robot:
  max_speed: 3.0
  max_acceleration: 8.0
  basket_radius: 0.25
  rim_height: 0.04
window: {gap_s: 0.15, size_px: 192}
scored_lead_s: 0.4
variation:
  lighting: 0.2
  blur_px: 0.5
  noise: 0.01
