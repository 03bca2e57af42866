"""A running cluster: choosing it, signing in, and speaking to its API server."""
