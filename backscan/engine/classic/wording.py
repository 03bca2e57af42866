"""What a validate rule says, in Kyverno's words."""

from backscan.engine.classic.misses import Miss
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import as_text, substitute
from backscan.errors import EvaluationError
from backscan.results import Outcome, Verdict

_NOT_TEXT = "the produced message didn't resolve to a string, check your policy definition."


class Wording:
    def __init__(self, rule: str, message: str) -> None:
        self.rule = rule
        self._message = message
        self.passed = self.verdict(Outcome.PASS, f"validation rule '{rule}' passed.")

    def verdict(self, outcome: Outcome, message: str) -> Verdict:
        return Verdict(self.rule, outcome, message)

    def denial(self, reason: str, scope: Scope) -> str:
        written = "; ".join(filter(None, (self._message, reason)))
        if not written:
            return f"validation error: rule {self.rule} failed"
        try:
            message = substitute(written, scope)
        except EvaluationError:
            return reason
        return message if isinstance(message, str) else _NOT_TEXT

    def mismatch(self, miss: Miss, scope: Scope) -> str:
        opening = self._opening(scope)
        if opening is None:
            return self._unresolved(miss.reason())
        if miss.undecided:
            return f"{opening} rule {self.rule} execution error: {miss.reason()}"
        return f"{opening} rule {self.rule} failed at path {miss.path}"

    def all_skipped(self, misses: list[Miss]) -> str:
        return " ".join(self._alternative(*pair) for pair in enumerate(misses))

    def all_mismatched(self, misses: list[Miss], scope: Scope) -> str:
        """`misses` has the first of each alternative of an `anyPattern`."""
        reasons = " ".join(
            [self._alternative(index, miss) for index, miss in enumerate(misses) if not miss.skips]
        )
        opening = self._opening(scope)
        return f"{opening} {reasons}" if opening else self._unresolved(reasons)

    def _alternative(self, index: int, miss: Miss) -> str:
        name = f"rule {self.rule}[{index}]"
        if miss.skips or miss.undecided:
            return f"{name} {'skipped' if miss.skips else 'failed'}: {miss.reason()}"
        return f"{name} failed at path {miss.path}"

    def _opening(self, scope: Scope) -> str | None:
        """None if the rule's message has a variable that cannot be resolved."""
        if not self._message:
            return "validation error:"
        try:
            message = as_text(substitute(self._message, scope))
        except EvaluationError:
            return None
        return f"validation error: {message.removesuffix('.')}."

    def _unresolved(self, reason: str) -> str:
        return (
            f"validation error: variables substitution error in rule {self.rule} "
            f"execution error: {reason}"
        )
