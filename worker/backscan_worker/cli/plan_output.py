"""Prints plans and what became of their changes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from backscan.changes.change import ChangeAction
from backscan.objects import Json
from backscan.reports.terminal import Style, one_line
from backscan.reports.wording import rule_id
from backscan.results import Outcome, Result
from backscan.text import counted
from backscan_models.tables import ChangeRow, ChangeStatus
from backscan_worker.cli.output import print_columns, terminal

_DIFF_STYLES = {"+": Style.GREEN, "-": Style.RED, "~": Style.YELLOW}
_FINDING_STYLES = {
    Outcome.ERROR: Style.MAGENTA,
    Outcome.FAIL: Style.RED,
    Outcome.WARN: Style.YELLOW,
}
_GOOD = (ChangeStatus.APPLIED, ChangeStatus.UNDONE, ChangeStatus.UNCHANGED)


def change_json(change: ChangeRow) -> Json:
    by_action: dict[str, Json] = {
        ChangeAction.CREATE: {"object": change.body},
        ChangeAction.DELETE: {"propagation": change.propagation},
    }
    return {
        "resource": change.target.to_json(),
        "action": change.action,
        "patch": change.patch,
        "holds": sorted(change.holds),
        "holdReasons": change.holds,
        "status": str(change.status),
        "reason": change.reason,
        "warnings": change.warnings,
        "rules": [{"policy": each["policy"], "rule": each["rule"]} for each in change.causes],
    } | by_action.get(change.action, {})


def print_changes(changes: Sequence[ChangeRow]) -> None:
    out = terminal()
    for change in changes:
        rules = (rule_id(each["policy"], each["rule"]) for each in change.causes)
        out.line()
        out.line((_title(change), Style.BOLD), (f"  by {', '.join(rules)}", Style.DIM))
        for line in change.diff.split("\n"):
            out.line("  ", (line, _DIFF_STYLES.get(line[:1], Style.DIM)))
        if change.status not in (ChangeStatus.PLANNED, ChangeStatus.APPLIED):
            style = Style.YELLOW if change.status in _GOOD else Style.RED
            out.line((f"  {change.status}: ", style), one_line(change.reason))
        for hold, reason in change.holds.items():
            out.line((f"  held ({hold}): ", Style.YELLOW), one_line(reason))
        for warning in change.warnings:
            out.line(("  warning: ", Style.YELLOW), one_line(warning))
    if changes:
        out.line()
        totals = Counter((change.kind, change.namespace) for change in changes)
        rows = [(kind, namespace or "-", count) for (kind, namespace), count in totals.items()]
        print_columns(("KIND", "NAMESPACE", "CHANGES"), sorted(rows))


def _title(change: ChangeRow) -> str:
    is_patch = change.action == ChangeAction.PATCH
    return str(change.target) if is_patch else f"{change.action} {change.target}"


def print_findings(results: Iterable[Result]) -> None:
    out = terminal()
    for policy, verdict, resource in results:
        if style := _FINDING_STYLES.get(verdict.outcome):
            rule = rule_id(policy.qualified_name, verdict.rule)
            heading = f"{verdict.outcome.upper()} ", style
            out.line(heading, f"{rule} on {resource}: {one_line(verdict.message)}")


def print_outcomes(changes: Sequence[ChangeRow]) -> None:
    out = terminal()
    for change in changes:
        status = (f"{change.status:<10}", Style.GREEN if change.status in _GOOD else Style.YELLOW)
        reason = f": {one_line(change.reason)}" if change.reason else ""
        out.line(status, f"{_title(change)}{reason}")
    out.line(totals_by_status(changes))


def totals_by_status(changes: Sequence[ChangeRow]) -> str:
    return _totals("change", [change.status for change in changes])


def totals_by_outcome(results: Iterable[Result]) -> str:
    return _totals("rule result", [each.verdict.outcome for each in results])


def _totals(noun: str, words: Sequence[str]) -> str:
    parts = ", ".join(f"{count:,} {word}" for word, count in Counter(words).most_common())
    return f"{counted(len(words), noun)}: {parts}" if words else f"No {noun}s."
