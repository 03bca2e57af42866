"""The summary for people: problems by workload, worst first, as on the dashboard."""

from collections import Counter
from collections.abc import Iterable
from typing import BinaryIO

from backscan.problems import written_rule
from backscan.reports.heading import Heading
from backscan.reports.sharing import Summary
from backscan.reports.terminal import OUTCOME_STYLES, Style, Terminal, one_line
from backscan.reports.wording import rule_id
from backscan.reports.workload_problems import Grouped, Place, Problem, group_problems
from backscan.results import SEVERITIES, Outcome, Report
from backscan.text import counted

# A list of more lines than this is cut down, to these many of each thing.
_LINES = 48
_PROBLEMS_EACH = 3
_MESSAGE_CHARACTERS = 180
_COMMONEST_RULES = 5
_NOTES = 10

_UNRATED = "unrated"
_SEVERITY_STYLES = {"critical": Style.RED, "high": Style.RED, "medium": Style.YELLOW}
_INDENT = " " * 12


def write_table(
    reports: Iterable[Report], out: BinaryIO, heading: Heading, *, is_wide: bool = False
) -> None:
    grouped, terminal = group_problems(reports, heading), Terminal(out)
    terminal.line((f"Run {heading.run['id']} on {heading.run['cluster']}", Style.BOLD))
    if is_wide or sum(2 + 2 * len(problems) for _, problems in grouped.open) <= _LINES:
        for place, problems in grouped.open:
            _write_workload(terminal, heading, place, problems, is_cut=False)
    else:
        _write_worst(terminal, heading, grouped)
    notes = list(heading.notes)
    if not is_wide and (rest := notes[_NOTES:]):
        notes[_NOTES:] = [f"… and {counted(len(rest), 'more note')}; -o wide lists them"]
    terminal.notes(notes)
    terminal.line()
    _write_counts(terminal, grouped)
    _write_totals(terminal, grouped.summary, heading)
    terminal.shortfalls(heading.shortfalls)


def write_wide_table(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    write_table(reports, out, heading, is_wide=True)


def _write_worst(terminal: Terminal, heading: Heading, grouped: Grouped) -> None:
    lines = shown = 0
    for place, problems in grouped.open:
        lines += 2 + 2 * len(problems[:_PROBLEMS_EACH]) + bool(problems[_PROBLEMS_EACH:])
        if lines > _LINES:
            break
        _write_workload(terminal, heading, place, problems, is_cut=True)
        shown += 1
    terminal.line()
    if rest := grouped.open[shown:]:
        terminal.line(f"… and {counted(len(rest), 'more workload')}.")
    terminal.line(("-o wide lists every problem, and -o csv every result.", Style.DIM))
    terminal.line()
    terminal.line(("Broken by most workloads", Style.BOLD))
    rules = Counter(_rule_of(each) for _, problems in grouped.open for each in problems)
    for rule, count in rules.most_common(_COMMONEST_RULES):
        terminal.line(f"  {count:>8,}  {rule}")


def _write_workload(
    terminal: Terminal, heading: Heading, place: Place, problems: list[Problem], *, is_cut: bool
) -> None:
    workload = place.workload
    own = next((e for e in problems if e.resource.kind == workload.kind), problems[0])
    remarks = [workload.group] * ("." in workload.group)
    remarks += [f"on {place.cluster}"] * (len(heading.clusters) > 1)
    if origin := heading.origin(own.resource):
        remarks.append(f"{origin[0]}:{origin[1]}" if origin[1] else origin[0])
    terminal.line()
    terminal.line((str(workload), Style.BOLD), *((f"  {each}", Style.DIM) for each in remarks))
    for each in problems[: _PROBLEMS_EACH if is_cut else None]:
        severity, outcome = each.policy.severity or _UNRATED, each.verdict.outcome
        parts: list[str | tuple[str, Style]] = [
            (f"  {severity:<10}", _SEVERITY_STYLES.get(severity, Style.DIM)),
            _rule_of(each),
        ]
        if outcome is not Outcome.FAIL:
            parts.append((f"  {outcome.upper()}", OUTCOME_STYLES[outcome]))
        if each.objects_by_kind != {workload.kind: 1}:
            extent = ", ".join(counted(n, kind) for kind, n in sorted(each.objects_by_kind.items()))
            parts.append((f"  ({extent})", Style.DIM))
        terminal.line(*parts)
        if message := one_line(each.verdict.message):
            is_long = is_cut and len(message) > _MESSAGE_CHARACTERS
            terminal.line(_INDENT, message[: _MESSAGE_CHARACTERS - 1] + "…" if is_long else message)
    if is_cut and (rest := problems[_PROBLEMS_EACH:]):
        terminal.line((f"{_INDENT}… and {counted(len(rest), 'more problem')}", Style.DIM))


def _rule_of(problem: Problem) -> str:
    return rule_id(problem.policy.qualified_name, written_rule(problem.verdict.rule))


def _write_counts(terminal: Terminal, grouped: Grouped) -> None:
    if counts := grouped.by_severity:
        total = f"{counted(counts.total(), 'problem')} in {counted(len(grouped.open), 'workload')}"
        each = (f"{counts[e]:,} {e or _UNRATED}" for e in (*SEVERITIES, "") if counts[e])
        terminal.line((total, Style.BOLD), f": {', '.join(each)}")
    apart = [counted(grouped.waiting, "waiting change")] * bool(grouped.waiting)
    apart += [f"{grouped.dormant:,} only on dormant ReplicaSets"] * bool(grouped.dormant)
    if apart:
        terminal.line(f"Not counted as problems: {', '.join(apart)}")


def _write_totals(terminal: Terminal, summary: Summary, heading: Heading) -> None:
    if not summary.objects:
        terminal.line(
            (
                "No results."
                if heading.shortfalls
                else "No results: no policy matched any object.",
                Style.YELLOW,
            )
        )
        return
    parts: list[str | tuple[str, Style]] = []
    for name, total in summary.totals.items():
        style = OUTCOME_STYLES[Outcome(name)] if total else Style.DIM
        parts += [", ", (f"{total:,} {name}", style)]
    terminal.line(f"{counted(summary.objects, 'object')}: ", *parts[1:])
