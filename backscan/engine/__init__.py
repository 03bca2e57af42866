"""The families of policy, and the loops that run them. Nothing here writes to a cluster."""
