"""`backscan policy`: the policy store."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backscan.errors import InputError
from backscan.objects import qualified_name
from backscan_worker.cli.output import announce_wait, complain, print_columns, print_json, terminal

if TYPE_CHECKING:
    from collections.abc import Sequence

    from backscan_models.tables import StoredDocument

commands = typer.Typer(
    no_args_is_help=True,
    help="Manage stored policies, exceptions and health checks.",
    epilog="Example: backscan policy list",
)


class Shown(StrEnum):
    TABLE = "table"
    YAML = "yaml"
    JSON = "json"


Output = Annotated[Shown, typer.Option("--output", "-o", help="The format to print.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="NAME, or NAMESPACE/NAME.")]
Kind = Annotated[str, typer.Option(help="Tells namesakes apart.", show_default=False)]
Namespace = Annotated[
    str, typer.Option("--namespace", "-n", help="The document's namespace.", show_default=False)
]


@commands.command(epilog="Example: backscan policy apply policies/")
def apply(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
) -> None:
    """Create or update documents: all of them, or none if one is refused."""
    from backscan.files.documents import read_documents
    from backscan_models.tables import Origin
    from backscan_tasks.environment import load_settings, open_database
    from backscan_tasks.policy_store.editing import apply_documents, review_clusters

    database, settings = open_database(), load_settings()
    stored = apply_documents(database, settings, read_documents(paths).documents)
    if not stored:
        raise InputError(f"no policy was found in {', '.join(map(str, paths))}")
    for key, outcome, row in stored:
        terminal().line(f"{key.kind.lower()}/{key.qualified_name} {outcome}")
        if row.origin == Origin.FOLDER and outcome != "unchanged":
            complain(f"{key} comes from {row.file}, which will replace this version")
    complain(*review_clusters(database, settings, [each.key for each in stored]))


@commands.command("list", epilog="Example: backscan policy list")
def list_documents(output: Output = Shown.TABLE) -> None:
    """List what is stored, and whether each policy is ready."""
    rows = _documents()
    if output is Shown.TABLE:
        _print_table(rows)
    else:
        _print_body(
            {"apiVersion": "v1", "kind": "List", "items": [e.body for e in rows if e.body]}, output
        )


@commands.command(epilog="Example: backscan policy get require-team-label -o yaml")
def get(
    name: Name, kind: Kind = "", namespace: Namespace = "", output: Output = Shown.TABLE
) -> None:
    """Show one document, with its status."""
    from backscan_tasks.policy_store.selection import unknown_policy

    row = _find(_documents(), qualified_name(namespace, name), kind)
    if row is None:
        raise unknown_policy(name)
    if output is Shown.TABLE:
        _print_table([row])
    else:
        _print_body(row.body, output)


@commands.command(epilog="Example: backscan policy delete require-team-label")
def delete(name: Name, kind: Kind = "", namespace: Namespace = "") -> None:
    """Remove a document. A policy's findings end as `policy removed`."""
    from backscan_models.tables import Origin
    from backscan_tasks.environment import load_settings, open_database
    from backscan_tasks.policy_store.editing import delete_documents
    from backscan_tasks.policy_store.removal import forget_unstored
    from backscan_tasks.policy_store.selection import unknown_policy

    database, name = open_database(), qualified_name(namespace, name)
    row = _find(_documents(), name, kind)
    if row is None:
        if not forget_unstored(database, name):
            raise unknown_policy(name)
        terminal().line(f"{name} is not stored; its findings have been ended")
        return
    delete_documents(database, load_settings(), [row.id])
    terminal().line(f"{row.kind.lower()}/{name} deleted")
    if row.origin != Origin.APPLIED:
        complain(f"it comes from {row.file}, and will return unless it is removed there")


def _documents() -> "list[StoredDocument]":
    from backscan_models.queries.documents import all_documents
    from backscan_tasks.environment import load_settings, open_database
    from backscan_tasks.policy_store.folders import sync_folders

    database = open_database()
    complain(*sync_folders(database, load_settings(), announce_wait))
    with database.reading() as session:
        return all_documents(session)


def _find(rows: "Sequence[StoredDocument]", name: str, kind: str) -> "StoredDocument | None":
    def is_meant(row: "StoredDocument") -> bool:
        own, own_kind = qualified_name(row.namespace, row.name), row.kind.lower()
        return name in (own, f"{own_kind}/{own}") and kind.lower() in ("", own_kind)

    found = list(filter(is_meant, rows))
    found = [row for row in found if not row.cluster] or found
    if len(found) > 1:
        kinds = ", ".join(f"{row.kind} {row.cluster}".strip() for row in found)
        raise InputError(f"several documents are named {name!r}: {kinds}", remedy="add --kind")
    return found[0] if found else None


def _print_table(rows: "Sequence[StoredDocument]") -> None:
    if not rows:
        complain("no policies are stored")
        return
    print_columns(
        ("NAME", "KIND", "GENERATION", "READY", "SOURCE", "MESSAGE"),
        (
            (
                qualified_name(row.namespace, row.name),
                row.kind,
                row.generation,
                row.ready if row.role == "policy" or not row.ready else "-",
                f"{row.origin} {row.cluster}".strip(),
                row.message,
            )
            for row in rows
        ),
    )


def _print_body(body: object, output: Shown) -> None:
    from backscan.files.yaml_text import dump_yaml

    if output is Shown.JSON:
        print_json(body)
    else:
        sys.stdout.buffer.write(dump_yaml(body).encode())
