"""Turns a command's arguments into a source of objects and a selection of policies."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from backscan.cluster.files.cluster import FileCluster
from backscan.compiler.choice import EVERY_POLICY, PolicyChoice, duplicates
from backscan.digests import digest_of
from backscan.errors import InputError
from backscan.files.documents import Document, read_documents
from backscan.objects import dig
from backscan.text import counted, storable
from backscan_models.db.connection import Database
from backscan_tasks.pipeline.local_driver import ObjectSource
from backscan_tasks.policy_store.folders import sync_folders
from backscan_tasks.policy_store.installed import installed_selection
from backscan_tasks.policy_store.selection import Selection, given_selection, selection_for
from backscan_tasks.settings import LONGEST_CLUSTER_NAME, Settings
from backscan_worker.cli.output import announce_wait, complain

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_NAMED_IN_A_NOTE = 5
_STANDARD_INPUT = Path("-")


@dataclass(frozen=True, slots=True)
class Objects:
    source: ObjectSource
    notes: Sequence[str] = ()
    gaps: Sequence[str] = ()
    files: FileCluster | None = None
    # How to reach the same cluster again.
    kubeconfig: str = ""
    context: str = ""


def open_objects(
    resources: Sequence[Path] | None,
    use_cluster: bool,
    kubeconfig: Path | None,
    context: str,
    name: str = "",
) -> Objects:
    if bool(resources) == use_cluster:
        problem = "both -r and --cluster were given" if use_cluster else "there is nothing to read"
        raise InputError(problem, remedy="give either -r PATH or --cluster")
    if resources:
        if kubeconfig or context:
            raise InputError("--kubeconfig and --context need --cluster", remedy="drop them or -r")
        files = FileCluster.load(resources)
        paths = sorted({str(e if e == _STANDARD_INPUT else e.resolve()) for e in resources})
        source = ObjectSource(_fitted(name or f"files:{','.join(paths)}"), False, lambda: files)
        return Objects(
            source,
            [*passed_over_notes(files.passed_over), *files.notes],
            files.gaps,
            files,
        )
    from backscan.cluster.live.cluster import LiveCluster

    with LiveCluster(kubeconfig, context) as cluster:
        context_name = cluster.context_name
    source = ObjectSource(
        _fitted(name or context_name), True, partial(LiveCluster, kubeconfig, context)
    )
    path = str(kubeconfig.absolute()) if kubeconfig else ""
    return Objects(source, kubeconfig=path, context=context_name)


def select_policies(
    database: Database,
    settings: Settings,
    objects: Objects,
    paths: Sequence[Path] | None,
    exceptions: Sequence[Path] | None = None,
    choice: PolicyChoice = EVERY_POLICY,
    *,
    installed: bool = False,
) -> Selection:
    """The named files or else the store, with the notes that reading has given rise to."""
    files = [*(paths or ()), *(exceptions or ())]
    if installed:
        if not objects.source.is_live:
            raise InputError("--installed needs --cluster")
        with closing(cast("LiveCluster", objects.source.connect())) as cluster:
            given = read_selection(files, settings)
            selection = installed_selection(cluster, objects.source.name, settings, given)
        if not selection.keys:
            raise InputError("; ".join(selection.gaps) or "no policy is installed in the cluster")
    elif paths:
        selection, choice = read_selection(files, settings, choice=choice), EVERY_POLICY
    else:
        problems = sync_folders(database, settings, announce_wait)
        with database.reading() as session:
            selection = selection_for(session, settings, objects.source.name, problems)
        if exceptions:
            stored = selection
            selection = read_selection(exceptions, settings, stored.documents_of(stored.keys))
            selection.gaps = stored.gaps
    if any(choice):
        selection = selection.replacing(choice.applied_to(selection.documents_of(selection.keys)))
    selection.notes += objects.notes
    selection.gaps += objects.gaps
    return selection


def read_selection(
    paths: Sequence[Path],
    settings: Settings,
    more: Sequence[Document] = (),
    choice: PolicyChoice = EVERY_POLICY,
) -> Selection:
    documents, passed_over = read_documents(paths)
    documents = choice.applied_to([*more, *documents])
    if repeated := duplicates(documents):
        complain(*repeated)
        raise InputError(
            f"{counted(len(repeated), 'name is', 'names are')} defined more than once",
            remedy="give narrower paths or, in scan and fix, "
            "choose with --policy PATH or --exclude-policy PATH",
        )
    selection = given_selection(documents, settings)
    for other in selection.compiled.others:
        kind = dig(other.body, "kind") or "a document with no kind"
        passed_over.append(f"{other.place}: {kind}, which is no policy")
    selection.notes += passed_over_notes(passed_over)
    return selection


def require_policies(selection: Selection, paths: Sequence[Path] | None) -> None:
    if selection.keys:
        return
    if paths:
        problem = "; ".join(
            [f"no policy was found in {', '.join(map(str, paths))}", *selection.notes]
        )
        raise InputError(problem, remedy="objects to scan go after -r")
    raise InputError(
        "; ".join(["no policy was named, and none is stored", *selection.gaps]),
        remedy="name policy files or folders, store some with `backscan policy apply`, "
        "or use the cluster's own with `scan --cluster --installed`",
    )


def passed_over_notes(places: Sequence[str]) -> list[str]:
    """One note per reason, since a policy repository has hundreds of such files."""
    by_reason: dict[str, list[str]] = {}
    for each in places:
        place, _, reason = each.rpartition(": ")
        by_reason.setdefault(reason, []).append(place)
    return [
        f"passed over {reason}: {', '.join(named[:_NAMED_IN_A_NOTE])}"
        + (f" and {counted(more, 'other')}" if (more := len(named[_NAMED_IN_A_NOTE:])) else "")
        for reason, named in by_reason.items()
    ]


def _fitted(name: str) -> str:
    name = storable(name)
    if len(name) <= LONGEST_CLUSTER_NAME:
        return name
    return f"{name[: LONGEST_CLUSTER_NAME - 13]}…{digest_of(name)[:12]}"
