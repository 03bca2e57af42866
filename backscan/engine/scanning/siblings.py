"""Lets a Pod take its sibling's verdicts, from policies that cannot tell the two apart."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.json import encode

from backscan.objects import Json
from backscan.policies.compiled import Footprint
from backscan.results import Verdict

# Per policy, the verdicts that hold without evaluating it, or None.
Known = Sequence[tuple[Verdict, ...] | None]

# Listings are sorted by name, so siblings come close together.
_REMEMBERED_PODS = 64


class Siblings:
    """`footprints` has one for each policy, or None for a policy that may read anything."""

    def __init__(self, footprints: Sequence[Footprint | None]) -> None:
        self._shares = [each is not None for each in footprints]
        paths = {path for each in footprints for path in each or ()}
        self._fields: dict[str, list[str]] = defaultdict(list)
        for top, *inner in paths:
            self._fields[top] += [] if (top,) in paths else inner
        self._nothing: Known = [None] * len(footprints)
        self._known: dict[bytes, Known] = {}

    def fingerprint(self, resource: Json) -> bytes:
        """All that the sharing policies can see of the object."""
        seen = {}
        for top, fields in self._fields.items():
            if top in resource:
                value = resource[top]
                is_cut = fields and type(value) is dict
                seen[top] = (
                    {name: value[name] for name in fields if name in value} if is_cut else value
                )
        return encode(seen)

    def recall(self, fingerprint: bytes) -> Known:
        return self._known.get(fingerprint, self._nothing)

    def remember(self, fingerprint: bytes, verdicts: Known, volatile: Collection[int]) -> None:
        if fingerprint not in self._known:
            if len(self._known) >= _REMEMBERED_PODS:
                self._known.clear()
            self._known[fingerprint] = [
                each if self._shares[position] and position not in volatile else None
                for position, each in enumerate(verdicts)
            ]
