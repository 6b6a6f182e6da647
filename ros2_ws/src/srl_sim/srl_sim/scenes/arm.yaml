# A Franka Panda catches a tennis ball in a cup 16 cm wide, a metre above the floor.
base: lab_tennis
name: arm
field_size: 0.4
pause_s: 1.8
objects: {flat: 0, tall: 0}
arm: {plane_height: 1.0}
ball: {launch_height: [0.9, 1.3], flight_s: [0.9, 1.1]}
camera: {position: [0.5, -1.6, 1.7], look_at: [0.8, 0, 1.72], fov_deg: 63, rate_hz: 30}
robot: {max_speed: 1.0, max_acceleration: 2.6, basket_radius: 0.08, rim_height: 0.08}
window: {gap_s: 0.15, size_px: 256}
scored_lead_s: 0.4
