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
        "gaps": [storable(each) for each in shortfalls],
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
    for side, names in (("old", comparison.only_old), ("new", comparison.only_new)):
        if names:
            terminal.line((f"Only in the {side} set: ", Style.YELLOW), ", ".join(names))
    terminal.line(_conclusion(comparison))
    terminal.shortfalls(shortfalls)


def _conclusion(comparison: Comparison) -> str:
    if not comparison.shared_policies:
        return "Nothing was compared: no policy has the same name in both sets."
    if not comparison.objects:
        return "Nothing was compared: no policy matched any object."
    disputed = len({each.resource.identity for each in comparison.disagreements})
    policies = counted(len(comparison.shared_policies), "policy", "policies")
    objects = counted(comparison.objects, "object")
    stance = f"disagree on {disputed:,} of" if disputed else "agree on"
    return f"With {policies} in common, the sets {stance} {objects}."


def _side(verdict: Verdict | None) -> Json | None:
    if verdict is None:
        return None
    return {"rule": verdict.rule, "result": verdict.outcome.value, "message": verdict.message}


def _word(verdict: Verdict | None) -> str:
    return verdict.outcome if verdict else "no result"


def _reason(disagreement: Disagreement) -> str:
    sides = (disagreement.new, disagreement.old)
    return one_line(next(v.message for v in sides if v and v.outcome in FINDING_OUTCOMES))
