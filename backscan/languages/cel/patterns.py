"""Charges for compiling regular expressions that are known only at run time."""

from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import Code, Frame, breadth, spend
from backscan.values.regexes import compile_regex

TAKE_A_PATTERN = frozenset(
    {"matches", "find", "findAll", "regex.extract", "regex.extractAll", "regex.replace"}
)
_PLAIN_STEPS = 50
# Counted repeats and Unicode classes each multiply the size of what RE2 builds.
_GROWTH = 30


def pattern_problem(pattern: str) -> str:
    try:
        compile_regex(pattern)
    except EvaluationError as error:
        return str(error)
    return ""


def metered(pattern_code: Code, slot: int) -> Code:
    """Pays once per evaluation for each pattern, so that no verdict depends on what is cached."""

    def run(frame: Frame) -> Any:
        pattern = pattern_code(frame)
        if type(pattern) is not str:
            return pattern
        spend(frame, breadth(pattern))
        problems = frame[slot] = frame[slot] or {}
        if pattern not in problems:
            growths = ("{" in pattern) + ("\\p" in pattern.lower())
            spend(frame, len(pattern) + _PLAIN_STEPS * _GROWTH**growths)
            problems[pattern] = pattern_problem(pattern)
        if problems[pattern]:
            raise EvaluationError(problems[pattern])
        return pattern

    return run
