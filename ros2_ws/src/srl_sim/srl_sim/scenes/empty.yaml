# The reference task with a bare floor: every setting at its default.
name: empty
