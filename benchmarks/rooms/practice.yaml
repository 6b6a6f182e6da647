# The room in which `srl label` and the import's defaults were developed.
base: lab_person
objects: {layout_seed: 1}
marker: {size: 0.3}
ball: {flight_s: [0.95, 1.2]}
camera: {rate_hz: 30, supersampling: 1, look_at: [0, 0, 1.1], fov_deg: 54}
window: {size_px: 480}
