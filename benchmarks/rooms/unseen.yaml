# Nothing was tuned on this room, its ball, its thrower or its camera.
base: lab_person
room: {size: 7.0, height: 3.4, color: [0.75, 0.7, 0.6]}
floor_color: [0.55, 0.45, 0.35]
floor_texture: 0.5
objects: {flat: 5, tall: 4, balls: 4, layout_seed: 77}
marker: {size: 0.35}
ball: {diameter: 0.074, color: [0.95, 0.5, 0.15], restitution: 0.6, drag: 0.12, flight_s: [0.95, 1.2]}
person: {height: 1.68, shirt_color: [0.7, 0.25, 0.2], trousers_color: [0.3, 0.35, 0.5]}
camera:
  position: [-1.2, 3.3, 2.7]
  look_at: [0.1, 0, 1.1]
  fov_deg: 56
  rate_hz: 30
  supersampling: 1
  exposure_s: 0.01
  readout_s: 0.02
  distortion: [-0.15, 0.03, -0.001, 0.002, 0]
window: {size_px: 480}
