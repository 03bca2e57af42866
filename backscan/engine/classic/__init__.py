"""ClusterPolicy and Policy: Kyverno's classic rules."""
