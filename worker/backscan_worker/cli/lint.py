"""`backscan lint`."""

from pathlib import Path
from typing import Annotated

import typer

from backscan.reports.terminal import Style, one_line
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import print_json, terminal

commands = typer.Typer()


@commands.command(epilog="Example: backscan lint policies/ network-policies/")
def lint(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Check policies, exceptions, health checks and NetworkPolicies without running them."""
    from backscan.lint import lint as find_problems

    problems = find_problems(paths)
    errors = sum(each.severity == "error" for each in problems)
    if output is options.Plain.JSON:
        print_json({"problems": [each.to_json() for each in problems]})
    else:
        out = terminal()
        for each in problems:
            place = f"{each.file}:{each.line}" if each.line else each.file
            severity = (
                f"{each.severity}: ",
                Style.RED if each.severity == "error" else Style.YELLOW,
            )
            field = f"{each.field}: " if each.field else ""
            out.line((f"{place}: ", Style.BOLD), severity, field, one_line(each.message))
        out.line(f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}")
    leave(found=bool(errors))
