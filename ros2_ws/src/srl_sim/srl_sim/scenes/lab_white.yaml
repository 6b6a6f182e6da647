# A white ball in a lab.
base: lab_tennis
name: lab_white
ball: {color: [0.95, 0.95, 0.95]}
