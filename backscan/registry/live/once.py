"""Lets many threads share the outcome of one call."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Once:
    """Failures are kept too. Past `capacity`, by `weigh`, the oldest outcomes are dropped."""

    def __init__(self, capacity: int = 0, weigh: Callable[[Any], int] = lambda _: 0) -> None:
        self._capacity, self._weigh = capacity, weigh
        self._lock = threading.Lock()
        self._outcomes: dict[Hashable, Future[Any]] = {}
        self._weights: dict[Hashable, int] = {}
        self._weight = 0

    def call(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            is_first = key not in self._outcomes
            outcome: Future[T] = self._outcomes.setdefault(key, Future())
        if is_first:
            try:
                outcome.set_result(compute())
            except BaseException as error:
                outcome.set_exception(error)
            else:
                self._count(key, self._weigh(outcome.result()))
        return result_of(outcome)

    def _count(self, key: Hashable, weight: int) -> None:
        with self._lock:
            self._weights[key] = weight
            self._weight += weight
            while self._weight > self._capacity:
                oldest = next(iter(self._weights))
                self._weight -= self._weights.pop(oldest)
                del self._outcomes[oldest]


def result_of(outcome: Future[T]) -> T:
    if error := outcome.exception():
        # Or its traceback would grow with every asker.
        raise error.with_traceback(None)
    return outcome.result()
