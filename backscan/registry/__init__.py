"""What image registries hold: manifests, signatures and attestations."""
