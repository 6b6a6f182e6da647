name: objects
objects: {flat: 6, tall: 4}
