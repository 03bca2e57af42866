"""What a rule may read besides its own object: the cluster, global entries and services."""
