"""The commands that keep running."""

from enum import StrEnum
from typing import Annotated

import typer

commands = typer.Typer()


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


LogLevel = Annotated[Level, typer.Option(case_sensitive=False, help="The least that is logged.")]
Listen = Annotated[
    str,
    typer.Option(
        metavar="HOST:PORT",
        envvar="BACKSCAN_LISTEN",
        show_default=False,
        help="Serve /healthz, /readyz and /metrics there, to anyone. Default: off.",
    ),
]


@commands.command(epilog="Example: BACKSCAN_BROKER_URL=redis://localhost backscan worker -c 4")
def worker(
    concurrency: Annotated[
        int | None,
        typer.Option("--concurrency", "-c", min=1, help="Processes. Default: one a CPU."),
    ] = None,
    listen: Listen = "",
    log_level: LogLevel = Level.INFO,
) -> None:
    """Take tasks from Redis and perform them."""
    from backscan_worker.processes import run_worker

    raise typer.Exit(run_worker(concurrency, listen, log_level.upper()))


@commands.command(epilog="Example: BACKSCAN_CONFIG=backscan.yaml backscan scheduler")
def scheduler(listen: Listen = "", log_level: LogLevel = Level.INFO) -> None:
    """Enqueue a task for each policy and cluster whenever it is due."""
    from backscan_worker.processes import run_scheduler

    run_scheduler(listen, log_level.upper())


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
