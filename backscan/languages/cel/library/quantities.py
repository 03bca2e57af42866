"""Kubernetes' library of resource quantities."""

import math
import re
from dataclasses import dataclass, field
from functools import lru_cache

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import LARGEST_INT, SMALLEST_INT, Opaque
from backscan.values.quantities import NANOS_PER_UNIT, Quantity, parse_quantity

library = Library()

_PARTS = re.compile(r"[+-]?0*([0-9]*)\.?([0-9]*)(.*)")
_FINEST = -9
_DECIMAL_DIGITS = 18
_BINARY_DIGITS = {"Ki": 11, "Mi": 8, "Gi": 5, "Ti": 2, "Pi": 0, "Ei": 0}


@dataclass(frozen=True, slots=True, order=True)
class _Amount(Opaque):
    """Kubernetes holds digits times ten to the `scale`, and that shows: `1000m` is no integer."""

    type_name = "kubernetes.Quantity"
    quantity: Quantity
    scale: int = field(compare=False)


@library.parser("quantity", "isQuantity")
@lru_cache(maxsize=4096)
def _parse(text: str) -> _Amount:
    quantity = parse_quantity(text)
    if quantity is None:
        raise EvaluationError(
            "quantities must match the regular expression "
            "'^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        )
    return _Amount(quantity, _scale(*_PARTS.findall(text)[0]))


def _scale(whole: str, fraction: str, suffix: str) -> int:
    """What does not fit Kubernetes' short form is held in billionths."""
    digits = len(whole or "0") + len(fraction)
    if suffix in _BINARY_DIGITS:
        return 0 if not fraction and digits <= _BINARY_DIGITS[suffix] else _FINEST
    unit = parse_quantity(f"1{suffix}")
    if unit is None or digits > _DECIMAL_DIGITS:
        return _FINEST
    return max(round(math.log10(unit.nanos)) - len(fraction), 0) + _FINEST


@library.method("isInteger", _Amount)
def _is_integer(amount: _Amount) -> bool:
    units = amount.quantity.nanos // NANOS_PER_UNIT
    return amount.scale >= 0 and SMALLEST_INT <= units <= LARGEST_INT


@library.method("asInteger", _Amount)
def _as_integer(amount: _Amount) -> int:
    if not _is_integer(amount):
        raise EvaluationError("cannot convert value to integer")
    return amount.quantity.nanos // NANOS_PER_UNIT


@library.method("asApproximateFloat", _Amount)
def _approximate(amount: _Amount) -> float:
    """Rounds twice, as Kubernetes does, so that `0.7` gives 0.7000000000000001."""
    rounded_once = float(amount.quantity)
    if amount.scale >= 0 or abs(rounded_once) > LARGEST_INT:
        return rounded_once
    digits = amount.quantity.nanos // 10 ** (amount.scale - _FINEST)
    return float(digits) * (1 / 10.0**-amount.scale)


@library.function("sign", _Amount)
@library.method("sign", _Amount)
def _sign(amount: _Amount) -> int:
    return (amount.quantity.nanos > 0) - (amount.quantity.nanos < 0)


@library.method("add", _Amount, (_Amount, int))
def _add(left: _Amount, right: _Amount | int, sign: int = 1) -> _Amount:
    right = _Amount(Quantity(right * NANOS_PER_UNIT), 0) if isinstance(right, int) else right
    terms = [term for term in (left, right) if term.quantity.nanos] or [left]
    total = Quantity(left.quantity.nanos + sign * right.quantity.nanos)
    return _Amount(total, min(term.scale for term in terms))


library.method("sub", _Amount, (_Amount, int))(lambda left, right: _add(left, right, -1))
library.comparisons(_Amount)
