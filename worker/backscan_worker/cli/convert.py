"""`backscan convert`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backscan.errors import InputError
from backscan.objects import Json
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import complain

if TYPE_CHECKING:
    from backscan.cluster.protocol import Cluster
    from backscan.convert.conversion import Conversion
    from backscan.convert.kinds import KnownKinds
    from backscan.files.documents import Document

commands = typer.Typer()

_DEFINITION = "CustomResourceDefinition"


@commands.command(epilog="Example: backscan convert classic/ --cluster --to cel/")
def convert(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Classic policies, exceptions and CRDs.")
    ],
    to: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write a file per policy here, not to standard output."
        ),
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Write what converts of a policy that does not whole.")
    ] = False,
    guess_plurals: Annotated[
        bool, typer.Option("--guess-plurals", help="Convert custom kinds without their CRDs.")
    ] = False,
    resource: options.Resources = None,
    cluster: options.UseCluster = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    namespace: options.Namespace = "",
) -> None:
    """Turn classic policies into CEL ones. With -r or --cluster, prove them on those objects."""
    from backscan.compiler.policy_set import PolicySet
    from backscan.convert import conversion, summary
    from backscan.convert.proof import prove
    from backscan.files.documents import read_documents
    from backscan.lookups.lookups import Lookups
    from backscan.policies.roles import CLASSIC_GROUP, Role
    from backscan.registry.live.registries import LiveRegistries
    from backscan.values.images import default_registry
    from backscan_tasks.environment import load_settings

    given = PolicySet.compile(read_documents(paths).documents)
    if not any(key.group == CLASSIC_GROUP for key in given.keys(Role.POLICY, Role.EXCEPTION)):
        problem = f"no classic policy was found in {', '.join(map(str, paths))}"
        raise InputError(problem, remedy="objects to prove the result on go after -r")
    settings, source = load_settings(), None
    if resource or cluster or kubeconfig or context:
        from backscan_worker.cli.inputs import open_objects

        source = open_objects(resource, cluster, kubeconfig, context).source.connect()
    known = _known_kinds(given.others, source, guess_plurals)
    proofs, gaps = None, []
    with default_registry(settings.default_registry):
        converted = conversion.convert(given, known, partial=partial)
        if source:
            lookups = Lookups(
                source,
                global_entries=given.global_entries,
                allowed_hosts=settings.allowed_hosts,
                registries=LiveRegistries(settings.registry_options),
            )
            proofs, gaps = prove(given, converted, lookups, namespace), sorted(lookups.gaps)
        if refuted := [each.policy for each in proofs or () if each.is_refuted]:
            converted = conversion.convert(given, known, partial=partial, without=refuted)
    _write(converted, to)
    complain(*summary.lines(given, converted, proofs), *(f"incomplete: {each}" for each in gaps))
    leave(incomplete=bool(gaps), found=bool(converted.declined or refuted))


def _known_kinds(
    others: "Sequence[Document]", source: "Cluster | None", guess_plurals: bool
) -> "KnownKinds":
    from backscan.convert.kinds import KnownKinds

    bodies = [each.body for each in others if isinstance(each.body, dict)]
    definitions: list[Json] = [each for each in bodies if each.get("kind") == _DEFINITION]
    catalog = source.catalog() if source else None
    # Files guess at the plurals of the kinds in them, so only their definitions count.
    if source and catalog and not catalog.is_live:
        listed = (each for each in catalog.types if each.kind == _DEFINITION)
        definitions += (found for each in listed for found in source.objects(each))
    served = catalog.types if catalog and catalog.is_live else ()
    return KnownKinds(definitions, served, guesses_plurals=guess_plurals)


def _write(converted: "Conversion", folder: Path | None) -> None:
    from backscan.convert.documents import name_of
    from backscan.convert.yaml_text import as_yaml
    from backscan.policies.roles import Role

    if folder is None:
        documents = [each for listed in converted.documents.values() for each in listed]
        sys.stdout.buffer.write(as_yaml(documents).encode())
        return
    files: dict[Path, list[Json]] = {}
    for key, listed in converted.documents.items():
        name = name_of(key.namespace, key.name, "exception" if key.role is Role.EXCEPTION else "")
        files.setdefault(folder / f"{name}.yaml", []).extend(listed)
    contents = {path: as_yaml(listed).encode() for path, listed in files.items()}
    try:
        # The file may be the classic policy itself, or a conversion that has been edited since.
        taken = [str(p) for p, data in contents.items() if p.exists() and p.read_bytes() != data]
        if taken:
            problem = f"{counted(len(taken), 'file')} would be overwritten: {', '.join(taken)}"
            raise InputError(problem, remedy="remove them, or give another folder after --to")
        folder.mkdir(parents=True, exist_ok=True)
        for path, data in contents.items():
            path.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=str(folder)) from None
