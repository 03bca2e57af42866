"""`backscan fix`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from backscan.changes.holds import Hold
from backscan.errors import InputError
from backscan.reports.wording import rule_id
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import complain

commands = typer.Typer()


@commands.command(epilog="Example: backscan fix policies/ -r manifests/ | git apply")
def fix(
    policies: Annotated[list[Path], typer.Argument(metavar="POLICY...", help="Files and folders.")],
    resource: Annotated[
        list[Path], typer.Option("--resource", "-r", help="A file or folder to fix. Repeatable.")
    ],
    exceptions: options.Exceptions = None,
    policy: options.ChosenPolicies = None,
    exclude_policy: options.ExcludedPolicies = None,
    write: Annotated[
        bool, typer.Option("--write", help="Edit the files in place, and print no diff.")
    ] = False,
    allow: Annotated[
        list[Hold] | None,
        typer.Option(metavar="HOLD", help="Also make changes held for drops-data."),
    ] = None,
) -> None:
    """Run mutate rules over manifest files, and print a diff or edit the files."""
    from backscan.compiler.choice import PolicyChoice
    from backscan.fixing.delivery import patch_of, write_in_place
    from backscan.fixing.fixes import plan_fixes
    from backscan.fixing.manifest_tree import ManifestTree
    from backscan.lookups.lookups import Lookups
    from backscan.policies.unserved_kinds import unknown_kinds
    from backscan.registry.live.registries import LiveRegistries
    from backscan.values.images import default_registry
    from backscan_tasks.environment import load_settings
    from backscan_worker.cli.inputs import passed_over_notes, read_selection, require_policies

    settings = load_settings()
    choice = PolicyChoice(policy or (), exclude_policy or ())
    selection = read_selection([*policies, *(exceptions or ())], settings, choice=choice)
    require_policies(selection, policies)
    mutating = [
        replace(each, plan_rules=each.mutation_rules)
        for each in selection.compiled.policies.values()
        if each.mutation_rules
    ]
    tree = ManifestTree(resource)
    entries, hosts = selection.compiled.global_entries, settings.allowed_hosts
    registries = LiveRegistries(settings.registry_options)
    lookups = Lookups(
        tree.cluster, global_entries=entries, allowed_hosts=hosts, registries=registries
    )
    with default_registry(settings.default_registry):
        fixes = plan_fixes(mutating, tree, lookups, allow or ())
    gaps, done = fixes.gaps, []
    if not mutating:
        gaps.append("none of the policies has a mutate rule")
    for each in mutating:
        kinds = [kind for rule in each.plan_rules for kind in (*rule.triggers, *rule.targets)]
        unknown = unknown_kinds(kinds, tree.cluster.catalog())
        gaps += (f"policy {each.info.qualified_name}: {gap}" for gap in unknown)
    for file in fixes.files:
        try:
            write_in_place(file) if write else sys.stdout.buffer.write(patch_of(file))
            done.append(file)
        except InputError as error:
            gaps.append(str(error))
    objects = counted(sum(len(file.objects) for file in done), "object")
    complain(
        *selection.warnings(),
        *passed_over_notes(tree.cluster.passed_over),
        *tree.cluster.notes,
        *(f"wrote {file.file.source.name}" for file in done if write),
        *(
            f"error: {rule_id(info.qualified_name, verdict.rule)}: {ref}: {verdict.message}"
            for info, verdict, ref in fixes.errors
        ),
        *(f"incomplete: {gap}" for gap in gaps),
        f"{objects} in {counted(len(done), 'file')} {'fixed' if write else 'to fix'}",
    )
    leave(incomplete=bool(gaps), found=bool(fixes.errors))
