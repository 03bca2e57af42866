"""Policy documents and the one compiled form that every kind of policy takes."""
