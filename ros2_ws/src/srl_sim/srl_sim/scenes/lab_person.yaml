# A person throws a tennis ball, and others like it lie on the floor.
base: lab_tennis
name: lab_person
objects: {balls: 6}
person: {}
ball: {launch_height: [1.0, 1.3]}
camera: {look_at: [0, 0, 1.0], fov_deg: 52}
