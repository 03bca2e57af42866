"""What the API server does with a NetworkPolicy that is written to it."""
