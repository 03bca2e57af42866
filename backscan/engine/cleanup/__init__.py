"""Cleanup policies, DeletingPolicy and the ttl label."""
