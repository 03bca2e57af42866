"""Most pod policies define the same list of all containers. It is made once per object."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from backscan.languages.cel.program import Program

if TYPE_CHECKING:
    from backscan.engine.cel.environment import CelVariables

# Fields of the object, joined by `+`: nothing in it can depend on the policy or on the moment.
_OBJECT_FIELDS = re.compile(r"(?:object(?:\.orValue\(\[\]\)|\.\??\w++)++|[+()\s])++")


class _SharedProgram(Program):
    __slots__ = ("_key", "_program")

    def __init__(self, program: Program) -> None:
        self.text, self.cautions = program.text, program.cautions
        self._program = program
        self._key = "cel:" + "".join(program.text.split())

    def evaluate(self, bindings: Mapping[str, Any]) -> Any:
        subject = cast("CelVariables", bindings).subject
        if bindings["object"] is not subject.resource:
            return self._program.evaluate(bindings)
        value = subject.derived.get(self._key)
        if value is None:
            value = subject.derived[self._key] = self._program.evaluate(bindings)
        return value


def shared_if_possible(program: Program) -> Program:
    is_shareable = "+" in program.text and _OBJECT_FIELDS.fullmatch(program.text)
    return _SharedProgram(program) if is_shareable else program
