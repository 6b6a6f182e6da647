base: objects
name: colors
random_colors: true
