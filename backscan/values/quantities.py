"""Kubernetes resource quantities, such as `250m` and `1.5Gi`, held exactly."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from backscan.values.short_cache import cache_if_short

NANOS_PER_UNIT = 10**9

_DECIMAL_SUFFIXES = dict(zip(range(-9, 19, 3), [*"num", "", *"kMGTPE"], strict=True))
_DECIMAL_POWERS = {suffix: power for power, suffix in _DECIMAL_SUFFIXES.items()}
_BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_LARGEST_BINARY_NANOS = (2**63 - 1) * NANOS_PER_UNIT
# The bounds on digits keep `1e999999999` from filling the memory.
_SYNTAX = re.compile(
    r"([+-]?)([0-9]{0,999})(?:\.([0-9]{0,999}))?"
    r"(?:([KMGTPE]i)|[eE]([+-]?0*[0-9]{1,3})|([numkMGTPE]?))"
)


class Notation(Enum):
    DECIMAL = auto()
    BINARY = auto()
    EXPONENT = auto()


@dataclass(frozen=True, slots=True, order=True)
class Quantity:
    """A whole number of billionths. The notation affects printing, never comparison."""

    nanos: int
    notation: Notation = field(default=Notation.DECIMAL, compare=False)

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.nanos + other.nanos, self.notation if self.nanos else other.notation)

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self + Quantity(-other.nanos, other.notation)

    def __float__(self) -> float:
        try:
            return self.nanos / NANOS_PER_UNIT
        except OverflowError:
            return float("inf" if self.nanos > 0 else "-inf")

    def __str__(self) -> str:
        """The canonical form: a whole number with the largest suffix that loses nothing."""
        if not self.nanos:
            return "0"
        units, fraction = divmod(self.nanos, NANOS_PER_UNIT)
        if self.notation is Notation.BINARY and not fraction and abs(units) >= 1024:
            step = 0
            while units % 1024 == 0 and step < len(_BINARY_SUFFIXES) - 1:
                units, step = units // 1024, step + 1
            return f"{units}{_BINARY_SUFFIXES[step]}"
        digits, power = self.nanos, -9
        while digits % 1000 == 0:
            digits, power = digits // 1000, power + 3
        if power and (self.notation is Notation.EXPONENT or power not in _DECIMAL_SUFFIXES):
            return f"{digits}e{power}"
        return f"{digits}{_DECIMAL_SUFFIXES[power]}"


@cache_if_short(4096)
def parse_quantity(text: str) -> Quantity | None:
    """Reads as Kubernetes does: digits are optional, and what is finer than `1n` rounds up."""
    match = _SYNTAX.fullmatch(text)
    if not text or not match:
        return None
    sign, whole, fraction, binary, exponent, decimal = match.groups("")
    if not whole + fraction and binary in ("Pi", "Ei"):
        return None
    digits = int(whole + fraction or "0") * 1024 ** _BINARY_SUFFIXES.index(binary)
    power = 9 - len(fraction) + (int(exponent) if exponent else _DECIMAL_POWERS[decimal])
    nanos = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    notation = Notation.EXPONENT if exponent else Notation.DECIMAL
    if binary and not 0 < nanos < NANOS_PER_UNIT:
        nanos, notation = min(nanos, _LARGEST_BINARY_NANOS), Notation.BINARY
    return Quantity(-nanos if sign == "-" else nanos, notation)


def decimal_places(text: str) -> int:
    """The precision at which Kubernetes holds a quantity: 3 for `250m`, -3 for `2k`, 9 at most."""
    match = _SYNTAX.fullmatch(text)
    if not match:
        raise ValueError("not a quantity")
    _, whole, fraction, binary, exponent, decimal = match.groups("")
    digits = len(whole.lstrip("0") or "0") + len(fraction)
    # What may not fit 64 bits is held in billionths.
    if binary:
        return 9 if fraction or digits + 3 * _BINARY_SUFFIXES.index(binary) > 14 else 0
    power = int(exponent) if exponent else _DECIMAL_POWERS[decimal]
    return 9 if digits > 18 else min(len(fraction) - power, 9)
