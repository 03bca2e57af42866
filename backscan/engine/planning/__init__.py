"""What the planners of mutation, generation and cleanup share."""
