"""A comparison as a table or as JSON. `shortfalls` are those of both scans."""

from collections import defaultdict
from typing import BinaryIO

from msgspec.json import encode

from backscan.objects import Json
from backscan.reports.comparison import Comparison, Disagreement
from backscan.reports.terminal import Style, Terminal, one_line
from backscan.results import FINDING_OUTCOMES, Verdict
from backscan.text import counted, storable

_OBJECTS_SHOWN = 10


def write_comparison_json(
    comparison: Comparison, out: BinaryIO, shortfalls: tuple[str, ...] = ()
) -> None:
    document = {
        "gaps": [storable(each) for each in (*shortfalls, *comparison.gaps)],
        "dropped": [storable(each) for each in comparison.dropped],
        "notes": [storable(each) for each in comparison.notes],
        "objects": comparison.objects,
        "policies": {
            "shared": comparison.shared_policies,
            "onlyOld": comparison.only_old,
            "onlyNew": comparison.only_new,
        },
        "disagreements": [
            {"policy": policy, "resource": ref.to_json(), "old": _side(old), "new": _side(new)}
            for policy, ref, old, new in comparison.disagreements
        ],
        "planDifferences": [
            {"policies": policies, "resource": ref.to_json(), "difference": storable(text)}
            for policies, ref, text in comparison.plan_differences
        ],
        "rules": [each._asdict() for each in comparison.exercises],
    }
    out.write(encode(document) + b"\n")


def write_comparison_table(
    comparison: Comparison, out: BinaryIO, shortfalls: tuple[str, ...] = ()
) -> None:
    terminal = Terminal(out)
    groups: dict[tuple[str, str], list[Disagreement]] = defaultdict(list)
    for each in comparison.disagreements:
        groups[each.policy, f"old: {_word(each.old)}, new: {_word(each.new)}"].append(each)
    for (policy, change), members in groups.items():
        terminal.line((policy, Style.BOLD), f"  {change}  ({counted(len(members), 'object')})")
        for each in members[:_OBJECTS_SHOWN]:
            terminal.line(f"  - {each.resource}  ", (_reason(each), Style.DIM))
        if len(members) > _OBJECTS_SHOWN:
            more = f"  … and {len(members) - _OBJECTS_SHOWN:,} more; -o json gives them all"
            terminal.line((more, Style.DIM))
        terminal.line()
    for policies, ref, text in comparison.plan_differences:
        terminal.line((", ".join(policies), Style.BOLD), f"  {ref}  ", (one_line(text), Style.DIM))
    for policy, rule, judged, affected in comparison.exercises:
        name = "/".join(filter(None, (policy, rule)))
        exercised = f"{name} judged {counted(judged, 'object')}, and failed or changed {affected:,}"
        terminal.line((one_line(exercised), Style.DIM))
    for loss in comparison.dropped:
        terminal.line(("Dropped: ", Style.RED), one_line(loss))
    if comparison.only_new:
        terminal.line(("Only in the new set: ", Style.YELLOW), ", ".join(comparison.only_new))
    for note in comparison.notes:
        terminal.line((f"Note: {one_line(note)}", Style.DIM))
    gaps = (*shortfalls, *comparison.gaps)
    terminal.line(_conclusion(comparison, is_complete=not gaps))
    terminal.shortfalls(gaps)


def _conclusion(comparison: Comparison, *, is_complete: bool) -> str:
    if not comparison.objects:
        return "Nothing was compared."
    disputed = len(
        {each.resource.identity for each in comparison.disagreements}
        | {each.resource.identity for each in comparison.plan_differences}
    )
    opening = f"With {counted(len(comparison.shared_policies), 'policy', 'policies')} in common"
    objects = counted(comparison.objects, "object")
    if disputed:
        return f"{opening}, the sets disagree on {disputed:,} of {objects}."
    if comparison.dropped:
        return f"{opening}, no finding differs on {objects}, but the new set checks less."
    if not is_complete:
        return f"{opening}, no finding differs on {objects}, but not everything was compared."
    return f"{opening}, the sets agree on {objects}."


def _side(verdict: Verdict | None) -> Json | None:
    if verdict is None:
        return None
    return {"rule": verdict.rule, "result": verdict.outcome.value, "message": verdict.message}


def _word(verdict: Verdict | None) -> str:
    return verdict.outcome if verdict else "no result"


def _reason(disagreement: Disagreement) -> str:
    sides = (disagreement.new, disagreement.old)
    return one_line(next(v.message for v in sides if v and v.outcome in FINDING_OUTCOMES))
