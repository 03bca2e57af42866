"""A rule's context, with each look-up worked out once for all triggers that ask the same."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from backscan import clock
from backscan.engine.classic.context import compile_context
from backscan.engine.classic.scope import Scope
from backscan.engine.planning.fingerprints import compile_fingerprint, mentions, text_of
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.mutation_rule import Memo

_TARGET = re.compile(r"(?<![\w./-])target(?![\w/-])")


def request_fingerprint(text: str) -> Callable[[Json], bytes]:
    return compile_fingerprint(text, "request", {"images": "object"})


class SharedContext:
    def __init__(self, field: Field, policy_namespace: str) -> None:
        # Compiled whole first, so that a complaint has the right path.
        compile_context(field, policy_namespace)
        self._entries: list[_Entry] = []
        for each in field.elements():
            self._entries.append(_Entry(each, policy_namespace, self._entries))
        self.reads_target = any(entry.reads_target for entry in self._entries)

    def extend(self, scope: Scope, memo: Memo) -> Scope:
        for entry in self._entries:
            scope = scope.defer(entry.root, partial(entry.load, memo))
        return scope

    def reached_from(self, text: str) -> str:
        """The text, with that of every entry which it can cause to be loaded."""
        for entry in reversed(self._entries):
            if mentions(text, entry.root):
                text += "\n" + entry.text
        return text


class _Entry:
    def __init__(self, field: Field, policy_namespace: str, earlier: "list[_Entry]") -> None:
        self.root = field["name"].text().partition(".")[0]
        self.text = text_of([value for key, value in field.mapping().items() if key != "name"])
        self._context = compile_context(Field([field.value]), policy_namespace)
        self._fingerprint = request_fingerprint(self.text)
        self.reads_target = _TARGET.search(self.text) is not None
        self._is_shared = not (field["variable"].present or self.reads_target) and not any(
            each.root == self.root or mentions(self.text, each.root) for each in earlier
        )

    def load(self, memo: Memo, scope: Scope) -> Any:
        if not self._is_shared:
            return self._context(scope)[self.root]
        key = self, self._fingerprint(scope["request"])
        if key in memo:
            return memo[key]
        readings = clock.readings
        value = self._context(scope)[self.root]
        if clock.readings == readings:
            memo[key] = value
        return value
