# The distractor scene through a camera that compresses, blurs a little and adds noise.
base: distractor
name: webcam
camera: {supersampling: 4}
variation: {jpeg_quality: 75, blur_px: 0.35, noise: 0.005, lighting: 0.1}
