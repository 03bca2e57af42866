"""Generate rules and GeneratingPolicy: the objects that they ask for, and their drift."""
