"""Judges many objects while their registries are asked in parallel."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from backscan.registry.protocol import AnswerPending, Registries

T = TypeVar("T")
R = TypeVar("R")


def judge_all(
    registries: Registries | None, judge: Callable[[T], R], items: Sequence[T]
) -> list[R]:
    """In the order given. An item that waits for an answer is judged again when that has come."""
    if registries is None:
        return list(map(judge, items))
    judged: dict[int, R] = {}
    waiting: dict[int, Future[Any]] = {}
    ready: Sequence[int] = range(len(items))
    with registries.in_background():
        while len(judged) < len(items):
            for index in ready:
                try:
                    judged[index] = judge(items[index])
                    waiting.pop(index, None)
                except AnswerPending as pending:
                    waiting[index] = pending.answer
            registries.wait(set(waiting.values()))
            ready = [index for index, answer in waiting.items() if answer.done()]
    return [judged[index] for index in range(len(items))]
