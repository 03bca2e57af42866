"""`backscan compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave

commands = typer.Typer()


@commands.command(epilog="Example: backscan compare classic/ --with cel/ --cluster")
def compare(
    old: Annotated[list[Path], typer.Argument(metavar="OLD...", help="The policies in use.")],
    new: Annotated[list[Path], typer.Option("--with", help="Their successors. Repeatable.")],
    resource: options.Resources = None,
    cluster: options.UseCluster = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    exceptions: options.Exceptions = None,
    namespace: options.Namespace = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Show where new policies disagree with the old, or check less. Nothing is stored."""
    from backscan.engine.planner import plan_changes
    from backscan.engine.scanning.direct import scan_directly
    from backscan.lookups.lookups import Lookups
    from backscan.registry.live.registries import LiveRegistries
    from backscan.reports import comparison, comparison_writers
    from backscan.values.images import default_registry
    from backscan_tasks.environment import load_settings
    from backscan_worker.cli.inputs import open_objects, read_selection, require_policies

    settings = load_settings()
    source = open_objects(resource, cluster, kubeconfig, context).source.connect()
    # One for both sides, so that a tag means the same to them.
    registries = LiveRegistries(settings.registry_options)
    sides, policies, lookups = [], [], []
    for paths in (old, new):
        selection = read_selection([*paths, *(exceptions or ())], settings)
        require_policies(selection, paths)
        compiled, hosts = selection.compiled, settings.allowed_hosts
        lookups.append(
            Lookups(
                source,
                global_entries=compiled.global_entries,
                allowed_hosts=hosts,
                registries=registries,
            )
        )
        policies.append(list(compiled.policies.values()))
        sides.append(scan_directly(policies[-1], lookups[-1], namespace))
    plans = None
    with default_registry(settings.default_registry):
        if any(each.plan_rules for side in policies for each in side):
            before, after = (
                plan_changes(*side, namespace=namespace, retrofit=True)
                for side in zip(policies, lookups, strict=True)
            )
            plans = before, after
        found = comparison.compare(
            *sides, old_policies=policies[0], new_policies=policies[1], plans=plans
        )
    unplanned = (gap for each in plans or () for gap in each.gaps)
    gaps = tuple(sorted(lookups[0].gaps.union(lookups[1].gaps, unplanned)))
    if output is options.Plain.JSON:
        comparison_writers.write_comparison_json(found, sys.stdout.buffer, gaps)
    else:
        comparison_writers.write_comparison_table(found, sys.stdout.buffer, gaps)
    leave(
        incomplete=bool(gaps or found.gaps),
        found=bool(found.disagreements or found.plan_differences or found.dropped),
    )
