"""The `mutate` rules of a ClusterPolicy or a Policy."""
