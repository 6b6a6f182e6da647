# The lab through an ordinary 4:3 camera, with short flights as well. Things may have any colour.
base: lab
name: lab_tennis
objects: {color_clearance: 0}
ball: {flight_s: [0.6, 1.1]}
camera:
  aspect: [4, 3]
  look_at: [0, 0, 0.8]
  fov_deg: 46
  exposure_s: 0.008
  readout_s: 0.015
  distortion: [-0.2, 0.05, 0.001, -0.001, 0]
window: {gap_s: 0.1}
scored_lead_s: 0.3
