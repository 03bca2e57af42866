"""Asks real registries. Image names come from tenants, so nothing here trusts an answer."""
