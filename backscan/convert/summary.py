"""What a conversion and its proof have come to, in lines for a person."""

from collections.abc import Iterator, Sequence

from backscan.compiler.policy_set import PolicySet
from backscan.convert.conversion import Conversion
from backscan.convert.proof import Proof
from backscan.reports.comparison import Comparison
from backscan.results import Verdict
from backscan.text import counted

_DIFFERENCES_SHOWN = 5


def lines(
    given: PolicySet, conversion: Conversion, proofs: Sequence[Proof] | None
) -> Iterator[str]:
    yield from (f"note: {each}" for each in conversion.notes)
    for proof in proofs or ():
        yield from _refutation(proof) if proof.is_refuted else _exercises(proof)
    for each in conversion.declined:
        yield f"declined: {given.documents[each.document].place}: {each}"
    counts = [
        f"{counted(conversion.rules, 'rule')} converted",
        f"{len(conversion.declined)} declined",
    ]
    if conversion.withheld:
        counts.append(f"{conversion.withheld} left out with their policies (--partial writes them)")
    advice = (
        "; nothing was proven: give -r or --cluster" if proofs is None and conversion.rules else ""
    )
    yield ", ".join(counts) + advice


def _exercises(proof: Proof) -> Iterator[str]:
    for real, varied in zip(proof.objects.exercises, proof.variations.exercises, strict=True):
        name = "/".join(filter(None, (real.policy, real.rule)))
        if not real.judged + varied.judged:
            yield f"unproven: {name}: it judged no object"
            continue
        word = "agrees" if real.affected + varied.affected else "unproven"
        yield (
            f"{word}: {name}: {counted(real.judged, 'object')}"
            f" ({real.affected:,} failed or changed)"
            f" and {counted(varied.judged, 'variation')} ({varied.affected:,})"
        )


def _refutation(proof: Proof) -> Iterator[str]:
    differences = [*_differences(proof.objects), *_differences(proof.variations)]
    yield from (f"differs: {proof.policy}: {each}" for each in differences[:_DIFFERENCES_SHOWN])
    if more := differences[_DIFFERENCES_SHOWN:]:
        yield f"differs: {proof.policy}: and {len(more):,} more"


def _differences(comparison: Comparison) -> Iterator[str]:
    for _, resource, old, new in comparison.disagreements:
        yield f"{resource}: classic {_said(old)}; CEL {_said(new)}"
    yield from (f"{each.resource}: {each.text}" for each in comparison.plan_differences)


def _said(verdict: Verdict | None) -> str:
    return f"{verdict.outcome} ({verdict.message})" if verdict else "no result"
