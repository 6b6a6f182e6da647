# A tennis ball through a monochrome camera.
base: lab_tennis
name: lab_mono
camera: {monochrome: true}
