"""backscan's processes. Private, except that `celery -A backscan_worker` finds its app here."""

import sys
from typing import Any

__all__: list[str] = []


def __getattr__(name: str) -> Any:
    """Made on demand, so that commands which need no broker never import Celery."""
    if name != "app":
        raise AttributeError(name)
    from backscan.errors import InputError
    from backscan_worker.celery_app import celery_app

    try:
        return celery_app()
    except InputError as error:
        print(f"backscan: {error}", file=sys.stderr)
        raise SystemExit(2) from None
