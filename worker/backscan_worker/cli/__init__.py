"""The `backscan` command. Each subcommand imports what it needs, to keep start-up short."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from backscan.errors import BackscanError, safe_description
from backscan.version import VERSION
from backscan_worker.cli import (
    compare,
    convert,
    doctor,
    fix,
    health,
    history,
    lint,
    notify,
    plan,
    policy,
    prune,
    publishing,
    request,
    scan,
    serve,
    suites,
    writing,
)
from backscan_worker.cli.exit_status import Exit
from backscan_worker.cli.output import complain

app = typer.Typer(
    name="backscan",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 clean; 1 something failed, erred or is unhealthy; "
    "2 bad usage or input; 3 incomplete.\n\nExample: backscan scan policies/ -r manifests/",
)
for module in (
    scan,
    compare,
    convert,
    plan,
    fix,
    writing,
    health,
    request,
    lint,
    suites,
    history,
    doctor,
    prune,
    publishing,
    serve,
):
    app.add_typer(module.commands)
app.add_typer(policy.commands, name="policy")
app.add_typer(notify.commands, name="notify")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"backscan {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Audit and repair what already runs in Kubernetes clusters, with Kyverno policies."""


def main() -> None:
    # Decoded objects hold no cycles, and the default threshold would rescan them constantly.
    gc.set_threshold(100_000, 50, 100)
    # The collections of a normal exit would take a fifth of a small scan's time.
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run(sys.argv[1:])


def run(arguments: list[str]) -> None:
    """Always raises SystemExit."""
    try:
        app(arguments, prog_name="backscan")
    except BackscanError as error:
        complain(str(error))
        sys.exit(Exit.BAD_INPUT)
    except Exception as error:
        if os.environ.get("BACKSCAN_TRACEBACK"):
            raise
        complain(safe_description(error))
        sys.exit(Exit.INCOMPLETE)
