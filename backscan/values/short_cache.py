"""A cache for functions of an object's values, which must not keep a megabyte of text alive."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_LONGEST = 1024


def cache_if_short(maxsize: int) -> Callable[[Function], Function]:
    """Goes by the length of the first argument."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(maxsize, typed=True)(function)

        @wraps(function)
        def call(value: Any, *more: Any) -> Any:
            is_long = isinstance(value, str) and len(value) > _LONGEST
            return (function if is_long else cached)(value, *more)

        return cast("Function", call)

    return decorate
