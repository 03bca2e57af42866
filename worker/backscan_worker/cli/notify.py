"""`backscan notify`."""

from typing import Annotated

import typer

from backscan.errors import BackscanError, InputError
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import terminal

commands = typer.Typer(
    help="Try the receivers under `notify`.",
    no_args_is_help=True,
    epilog="Example: backscan notify test",
)


@commands.command("test", epilog="Example: backscan notify test platform")
def send_test(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every receiver.")
    ] = None,
) -> None:
    """Send a test message now, from this process."""
    from backscan_models.tables import now
    from backscan_tasks.delivery.composing import envelope
    from backscan_tasks.delivery.senders import sender_for
    from backscan_tasks.environment import load_settings

    settings = load_settings()
    known = {each.name: each for each in settings.notify}
    if not known:
        raise InputError("no receiver is set", remedy="list one under `notify` in BACKSCAN_CONFIG")
    for name in set(names or ()) - known.keys():
        raise InputError(f"no receiver is named {name!r}", remedy=f"use {', '.join(known)}")
    senders = {name: sender_for(known[name]) for name in names or known}
    has_failed = False
    for name, send in senders.items():
        try:
            send(envelope(settings, "", known[name], {"event": "test"}, now()))
        except BackscanError as error:
            has_failed = True
            terminal().line(f"{name}: not delivered: {error}")
        else:
            terminal().line(f"{name}: delivered")
    leave(incomplete=False, found=has_failed)
