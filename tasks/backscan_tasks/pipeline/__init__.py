"""The table of steps, and the two drivers that go through it."""
