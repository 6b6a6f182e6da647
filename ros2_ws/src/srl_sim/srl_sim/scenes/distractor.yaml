base: colors
name: distractor
distractor: {}
