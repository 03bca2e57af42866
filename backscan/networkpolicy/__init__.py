"""What the API server does with a NetworkPolicy that is written to it."""

from backscan.networkpolicy.strategy import NetworkPolicyStrategy, is_network_policy

__all__ = ["NetworkPolicyStrategy", "is_network_policy"]
