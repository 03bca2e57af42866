"""`backscan test`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from backscan_worker.cli.exit_status import Exit, leave

commands = typer.Typer()


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JUNIT = "junit"


@commands.command("test", epilog="Example: backscan test policies/")
def run_tests(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Suites, and folders to find them in.")
    ],
    policies: Annotated[
        list[Path] | None,
        typer.Option(
            "--policies",
            metavar="PATH",
            help="Run these in place of the suites' own policies, such as their conversions.",
        ),
    ] = None,
    file_name: Annotated[
        str, typer.Option("--file-name", metavar="NAME", help="What a suite's file is called.")
    ] = "kyverno-test.yaml",
    output: Annotated[Format, typer.Option("--output", "-o", help="The format.")] = Format.TABLE,
) -> None:
    """Run test suites that were written for the Kyverno CLI. Nothing is stored."""
    from backscan.files.documents import read_documents
    from backscan.suites.finding import find_suite_files
    from backscan.suites.policies import Replacements
    from backscan.suites.running import run_suites
    from backscan.suites.writers import WRITERS

    files = find_suite_files(paths, file_name)
    replacements = Replacements(read_documents(policies).documents) if policies else None
    results = list(run_suites(files, replacements))
    WRITERS[output](results, sys.stdout.buffer)
    if any(each.error for each in results):
        sys.stdout.flush()
        raise typer.Exit(Exit.BAD_INPUT)
    leave(found=any(each.failures for each in results))
