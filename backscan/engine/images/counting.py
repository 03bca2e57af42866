"""Whether enough entries of an attestor set have verified an image."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from backscan.engine.images.attestors import Attestor
from backscan.engine.images.classic_attestors import AttestorSet
from backscan.errors import EvaluationError
from backscan.registry.protocol import MissingImageError, Verification

# Its second argument says that every signer is wanted. Raises EvaluationError.
Verify = Callable[[Attestor, bool], Verification]


class Tally(NamedTuple):
    # Empty unless the set is satisfied.
    signers: list[str]
    payloads: list[Any]
    problem: str = ""
    verified: int = 0
    needed: int = 0


def tally(attestors: AttestorSet, verify: Verify, wants_every_signer: bool = False) -> Tally:
    """An entry that cannot be decided is an error, unless the others are enough."""
    needed = attestors.needed or len(attestors.entries)
    every = wants_every_signer or attestors.needed > 1
    groups: list[list[str]] = []
    payloads: list[Any] = []
    problems: list[str] = []
    undecided, verified = None, 0
    for path, entry in attestors.entries:
        try:
            found = (
                tally(entry, verify, every)
                if isinstance(entry, AttestorSet)
                else verify(entry, every)
            )
        except MissingImageError:
            raise
        except EvaluationError as error:
            undecided = undecided or error
            continue
        if not found.signers:
            problems.append(
                found.problem if isinstance(found, Tally) else f"{path}: {found.problem}"
            )
            continue
        groups.append(found.signers)
        payloads += found.payloads
        verified = distinct_signers(groups) if attestors.needed else len(groups)
        if verified >= needed and not wants_every_signer:
            break
    if verified >= needed:
        return Tally([each for group in groups for each in group], payloads)
    if undecided:
        raise undecided
    problem = "; ".join(problems) or f"it takes {needed} different signers, and has {verified}"
    return Tally([], [], problem, verified, needed)


def distinct_signers(groups: Sequence[Sequence[str]]) -> int:
    """How many of the groups can each be given a signer of its own."""
    holders: dict[str, int] = {}

    def place(group: int, tried: set[str]) -> bool:
        for signer in groups[group]:
            if signer not in tried:
                tried.add(signer)
                if signer not in holders or place(holders[signer], tried):
                    holders[signer] = group
                    return True
        return False

    return sum(place(group, set()) for group in range(len(groups)))
