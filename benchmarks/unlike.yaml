# Unlike the reference task in camera pose, floor, light, sensor and drag.
base: objects
distractor: {}
camera: {position: [4, -10, 34], look_at: [0, 0, 1], fov_deg: 48}
floor_color: [0.6, 0.55, 0.45]
floor_texture: 0.5
brightness: 0.75
ball: {drag: 0.2}
variation: {lighting: 0.1, blur_px: 0.4, noise: 0.01}
