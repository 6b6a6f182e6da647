"""The names by which a model of landing points is known."""

# The role of a target that starts with the x and y of a landing point.
LANDING = 'landing point'
TIME_TO_TOUCHDOWN = 'time_to_touchdown_s'
