"""The steps of a run, and the tasks that drive them. Only `request` is public."""

from typing import Any

__all__ = ["request"]


def __getattr__(name: str) -> Any:
    """Imported on demand, so that importing a submodule does not load the whole pipeline."""
    if name != "request":
        raise AttributeError(name)
    from backscan_tasks.client import request

    return request
