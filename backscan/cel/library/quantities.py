"""Kubernetes' library of resource quantities."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from backscan.cel.functions import Library
from backscan.cel.values import LARGEST_INT, SMALLEST_INT, Opaque
from backscan.errors import EvaluationError
from backscan.values.quantities import NANOS_PER_UNIT, Quantity, parse_quantity

library = Library()

_PARTS = re.compile(r"[+-]?0*([0-9]*)\.?([0-9]*)(.*)")
_DECIMAL_DIGITS = 18
_BINARY_DIGITS = {"Ki": 11, "Mi": 8, "Gi": 5, "Ti": 2, "Pi": 0, "Ei": 0}


@dataclass(frozen=True, slots=True, order=True)
class _Amount(Opaque):
    """`is_whole` goes by the notation, as in Kubernetes: `1` is whole, but `1000m` is not."""

    type_name = "kubernetes.Quantity"
    quantity: Quantity
    is_whole: bool = field(compare=False)


@library.parser("quantity", "isQuantity")
@lru_cache(maxsize=4096)
def _parse(text: str) -> _Amount:
    quantity = parse_quantity(text)
    if quantity is None:
        raise EvaluationError(
            "quantities must match the regular expression "
            "'^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        )
    return _Amount(quantity, _is_written_whole(*_PARTS.findall(text)[0]))


def _is_written_whole(whole: str, fraction: str, suffix: str) -> bool:
    digits = len(whole or "0") + len(fraction)
    if suffix in _BINARY_DIGITS:
        return not fraction and digits <= _BINARY_DIGITS[suffix]
    last_place = parse_quantity(
        f"0.{'0' * (len(fraction) - 1)}1{suffix}" if fraction else f"1{suffix}"
    )
    return digits <= _DECIMAL_DIGITS and last_place is not None and last_place >= _whole(1).quantity


def _whole(number: int) -> _Amount:
    return _Amount(Quantity(number * NANOS_PER_UNIT), is_whole=True)


@library.method("isInteger", _Amount)
def _is_integer(amount: _Amount) -> bool:
    units = amount.quantity.nanos // NANOS_PER_UNIT
    return amount.is_whole and SMALLEST_INT <= units <= LARGEST_INT


@library.method("asInteger", _Amount)
def _as_integer(amount: _Amount) -> int:
    if not _is_integer(amount):
        raise EvaluationError("cannot convert value to integer")
    return amount.quantity.nanos // NANOS_PER_UNIT


@library.function("sign", _Amount)
@library.method("sign", _Amount)
def _sign(amount: _Amount) -> int:
    return (amount.quantity.nanos > 0) - (amount.quantity.nanos < 0)


@library.method("add", _Amount, (_Amount, int))
def _add(left: _Amount, right: _Amount | int, sign: int = 1) -> _Amount:
    right = _whole(right) if isinstance(right, int) else right
    terms = [term for term in (left, right) if term.quantity.nanos] or [left]
    total = Quantity(left.quantity.nanos + sign * right.quantity.nanos)
    return _Amount(total, all(term.is_whole for term in terms))


library.method("sub", _Amount, (_Amount, int))(lambda left, right: _add(left, right, -1))
library.method("asApproximateFloat", _Amount)(lambda amount: float(amount.quantity))
library.comparisons(_Amount)
