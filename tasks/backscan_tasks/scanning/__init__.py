"""Lists a cluster and judges its objects."""
