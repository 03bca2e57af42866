"""Audit and repair Kubernetes objects with Kyverno policies.

Only the names in `__all__` are public. Every submodule, and the `backscan_models`,
`backscan_tasks` and `backscan_worker` packages, may change in any release.
"""

from backscan.api import Policies, load_policies, plan, scan
from backscan.errors import BackscanError, InputError
from backscan.version import VERSION as __version__

__all__ = [
    "BackscanError",
    "InputError",
    "Policies",
    "__version__",
    "load_policies",
    "plan",
    "scan",
]
