"""The kinds of value that policies compare: quantities, durations, versions, images and more."""
