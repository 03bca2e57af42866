"""Plans, applies and undoes changes."""
