"""`backscan dashboard`."""

from typing import Annotated

import typer

from backscan_worker.cli.serve import Level, LogLevel

commands = typer.Typer()


@commands.command(epilog="Example: backscan dashboard --port 8080")
def dashboard(
    host: Annotated[
        str, typer.Option(help="Any address but a loopback one needs BACKSCAN_DASHBOARD_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    log_level: LogLevel = Level.INFO,
) -> None:
    """Serve a read-only site of findings, policies, runs, plans and health."""
    from backscan_worker.dashboard.server import serve

    serve(host, port, log_level.upper())
