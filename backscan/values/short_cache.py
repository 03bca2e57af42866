"""A cache for functions of an object's values, which must not keep a megabyte of text alive."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_LONGEST = 1024


def cache_if_short(maxsize: int) -> Callable[[Function], Function]:
    """Goes by the length of the arguments that are text."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(maxsize, typed=True)(function)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            for each in arguments:
                if isinstance(each, str) and len(each) > _LONGEST:
                    return function(*arguments)
            return cached(*arguments)

        return cast("Function", call)

    return decorate
