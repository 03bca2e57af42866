"""The summary for people: findings by rule, worst first, with a sample of their objects."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO

from backscan.objects import Ref
from backscan.reports.heading import Heading
from backscan.reports.sharing import Judgements, Shared, Summary
from backscan.reports.terminal import OUTCOME_STYLES, Style, Terminal, one_line
from backscan.reports.wording import rule_id
from backscan.results import FINDING_OUTCOMES, SEVERITIES, Outcome, PolicyInfo, Report
from backscan.text import counted

# The rules share this many objects between them, though each shows at least a few.
_OBJECTS_IN_ALL = 100
_OBJECTS_AT_LEAST = 3


@dataclass(slots=True)
class _Problem:
    """One outcome of one rule."""

    policy: PolicyInfo
    rule: str
    outcome: Outcome
    count: int = 0
    sample: list[tuple[Ref, str]] = field(default_factory=list)

    def rank(self) -> tuple[bool, int, bool, int, str]:
        return (
            self.outcome is Outcome.WARN,
            (*SEVERITIES, "").index(self.policy.severity),
            self.outcome is Outcome.ERROR,
            -self.count,
            rule_id(self.policy.qualified_name, self.rule),
        )


def write_table(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    problems, summary = _gather(reports)
    terminal = Terminal(out)
    terminal.line((f"Run {heading.run['id']} on {heading.run['cluster']}", Style.BOLD))
    shown = _sample_size(problems)
    for problem in problems:
        _write_problem(terminal, problem, shown, heading)
    if any(problem.count > shown for problem in problems):
        terminal.line()
        terminal.line(("This is a sample; -o json and -o csv give every result.", Style.DIM))
    terminal.notes(heading.notes)
    terminal.line()
    _write_totals(terminal, summary, heading)
    terminal.shortfalls(heading.shortfalls)


def _gather(reports: Iterable[Report]) -> tuple[list[_Problem], Summary]:
    problems: dict[tuple[PolicyInfo, str, Outcome], _Problem] = {}

    def find(judgements: Judgements) -> list[tuple[_Problem, str]]:
        found = []
        for policy, verdict in judgements:
            if verdict.outcome in FINDING_OUTCOMES:
                key = (policy, verdict.rule, verdict.outcome)
                found.append((problems.setdefault(key, _Problem(*key)), verdict.message))
        return found

    summary, findings = Summary(), Shared(find)
    for report in reports:
        summary.add(report.judgements)
        for problem, message in findings(report.judgements):
            problem.count += 1
            if problem.count <= _OBJECTS_IN_ALL:
                problem.sample.append((report.resource, message))
    return sorted(problems.values(), key=_Problem.rank), summary


def _sample_size(problems: list[_Problem]) -> int:
    """The most objects per rule that keep the whole within bounds."""
    for size in range(_OBJECTS_IN_ALL, _OBJECTS_AT_LEAST, -1):
        if sum(min(problem.count, size) for problem in problems) <= _OBJECTS_IN_ALL:
            return size
    return _OBJECTS_AT_LEAST


def _write_problem(terminal: Terminal, problem: _Problem, shown: int, heading: Heading) -> None:
    details = filter(None, (problem.policy.severity, counted(problem.count, "object")))
    terminal.line()
    terminal.line(
        (f"{problem.outcome.upper():<6}", OUTCOME_STYLES[problem.outcome]),
        (rule_id(problem.policy.qualified_name, problem.rule), Style.BOLD),
        f"  ({', '.join(details)})",
    )
    by_message: dict[str, list[Ref]] = defaultdict(list)
    for resource, message in problem.sample[:shown]:
        by_message[one_line(message)].append(resource)
    for message, resources in by_message.items():
        if message:
            terminal.line(f"      {message}")
        for resource in resources:
            origin = heading.origin(resource)
            place = f"  {origin[0]}{f':{origin[1]}' if origin[1] else ''}" if origin else ""
            terminal.line(f"        - {resource}", (place, Style.DIM))
    if problem.count > shown:
        terminal.line((f"        … and {problem.count - shown:,} more", Style.DIM))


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
