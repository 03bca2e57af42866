"""The results of suites as a table, JSON or JUnit XML."""

from collections.abc import Sequence
from typing import BinaryIO

import msgspec

from backscan.reports.terminal import Style, Terminal, one_line
from backscan.reports.wording import rule_id, without_controls
from backscan.suites.responses import Case, SuiteResult
from backscan.text import counted


def write_table(results: Sequence[SuiteResult], out: BinaryIO) -> None:
    """A line for each suite, with its mismatches below it."""
    terminal = Terminal(out)
    terminal.line(("RESULT  PASSED  FAILED  SUITE", Style.BOLD))
    for suite in results:
        failed = len(suite.failures)
        word = "error" if suite.error else "fail" if failed else "pass"
        counts = f"{len(suite.cases) - failed:<8}{failed:<8}"
        terminal.line(
            (f"{word:8}", Style.GREEN if word == "pass" else Style.RED), counts, suite.file
        )
        if suite.error:
            terminal.line(f"  {one_line(suite.error)}")
        for case in suite.failures:
            terminal.line((f"  {_title(case)}: ", Style.BOLD), _mismatch(case))
            terminal.line(f"    {one_line(case.reason)}")
            for line in case.diff.splitlines():
                style = {"-": Style.RED, "+": Style.GREEN}.get(line[:1], Style.DIM)
                terminal.line((f"    {line}", style))
        for note in suite.notes:
            terminal.line((f"  note: {one_line(note)}", Style.DIM))
    totals = _totals(results)
    broken = f", {counted(totals['errors'], 'suite')} not run" if totals["errors"] else ""
    terminal.line()
    terminal.line(
        f"{counted(len(results), 'suite')}: "
        f"{totals['passed']:,} passed, {totals['failed']:,} failed{broken}"
    )


def write_json(results: Sequence[SuiteResult], out: BinaryIO) -> None:
    suites = [vars(each) | {"cases": [case._asdict() for case in each.cases]} for each in results]
    document = {"summary": _totals(results), "suites": suites}
    out.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def write_junit(results: Sequence[SuiteResult], out: BinaryIO) -> None:
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    def add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
        clean = {name: without_controls(str(value)) for name, value in attributes.items()}
        child = SubElement(parent, tag, clean)
        child.text = "\n".join(map(without_controls, text.splitlines()))
        return child

    root = Element("testsuites", name="backscan")
    for suite in results:
        errors = int(bool(suite.error))
        tests, failures = len(suite.cases) + errors, len(suite.failures)
        node = add(
            root, "testsuite", name=suite.file, tests=tests, failures=failures, errors=errors
        )
        if suite.error:
            loading = add(node, "testcase", classname=suite.file, name="loading")
            add(loading, "error", suite.error, message=suite.error)
        for case in suite.cases:
            test = add(node, "testcase", classname=suite.file, name=_title(case))
            if not case.holds:
                add(test, "failure", f"{case.reason}\n{case.diff}", message=_mismatch(case))
        if suite.notes:
            add(node, "system-out", "\n".join(suite.notes))
    indent(root)
    out.write(tostring(root, encoding="UTF-8", xml_declaration=True) + b"\n")


WRITERS = {"table": write_table, "json": write_json, "junit": write_junit}


def _title(case: Case) -> str:
    return f"{rule_id(case.policy, case.rule)} on {case.resource}" if case.policy else "the suite"


def _mismatch(case: Case) -> str:
    other = " with another object" if case.diff else ""
    return f"expected {case.expected}, got {case.got}{other}"


def _totals(results: Sequence[SuiteResult]) -> dict[str, int]:
    failed = sum(len(each.failures) for each in results)
    return {
        "suites": len(results),
        "passed": sum(len(each.cases) for each in results) - failed,
        "failed": failed,
        "errors": sum(bool(each.error) for each in results),
    }
