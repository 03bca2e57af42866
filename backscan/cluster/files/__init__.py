"""The objects in files, standing for a whole cluster."""
