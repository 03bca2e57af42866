"""The public Python interface: plain objects in, plain results out. No database, no broker."""

from collections.abc import Iterable
from copy import deepcopy
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backscan.errors import InputError

if TYPE_CHECKING:
    from backscan.changes.change import Change
    from backscan.compiler.policy_set import PolicySet
    from backscan.lookups.lookups import Lookups

_Path = str | PathLike[str]
_Hosts = Iterable[dict[str, Any]]


class Policies:
    """Compiled policies with their exceptions. `load_policies` makes one; reuse it freely."""

    def __init__(self, compiled: "PolicySet") -> None:
        self._compiled = compiled

    @property
    def names(self) -> list[str]:
        """Each policy's name, as results give it."""
        return [key.qualified_name for key in self._compiled.current().policies]

    @property
    def left_out(self) -> list[dict[str, str]]:
        """The `policy`, `rule` and `reason` of all that `scan` does not run."""
        return [
            {"policy": key.qualified_name, "rule": rule, "reason": reason}
            for key, policy in self._compiled.current().policies.items()
            for rule, reason, _ in policy.validation.left_out
        ]

    def _lookups(
        self, objects: Iterable[dict[str, Any]], hosts: _Hosts = (), trusted_root: _Path = ""
    ) -> "Lookups":
        from backscan.cluster.files.cluster import FileCluster
        from backscan.lookups.lookups import Lookups
        from backscan.registry.live.registries import LiveRegistries
        from backscan.registry.options import RegistryOptions, read_hosts

        return Lookups(
            FileCluster.of(objects),
            global_entries=self._compiled.global_entries,
            registries=LiveRegistries(RegistryOptions(read_hosts(hosts), fspath(trusted_root))),
        )


def load_policies(paths: _Path | Iterable[_Path]) -> Policies:
    """Reads policies and exceptions from files and folders. Raises InputError."""
    from backscan.compiler.policy_set import PolicySet
    from backscan.files.documents import read_documents

    listed = [paths] if isinstance(paths, str | PathLike) else paths
    files = [Path(each) for each in listed]
    compiled = PolicySet.compile(read_documents(files).documents)
    if not compiled.policies:
        raise InputError(f"no policy was found in {', '.join(map(str, files))}")
    return Policies(compiled)


def scan(
    policies: Policies,
    objects: Iterable[dict[str, Any]],
    *,
    registries: _Hosts = (),
    trusted_root: _Path = "",
) -> list[dict[str, Any]]:
    """The `results` of `backscan scan -o json`. The objects stand for the whole cluster.

    `registries` and `trusted_root` are as in the settings file.
    """
    from backscan.engine.scanning.direct import scan_directly
    from backscan.results import Result

    compiled = list(policies._compiled.current().policies.values())
    return [
        Result(policy, verdict, report.resource).to_json()
        for report in scan_directly(compiled, policies._lookups(objects, registries, trusted_root))
        for policy, verdict in report.judgements
    ]


def plan(
    policies: Policies,
    objects: Iterable[dict[str, Any]],
    *,
    retrofit: bool = False,
    registries: _Hosts = (),
    ttl: bool = False,
) -> dict[str, Any]:
    """`changes` and `results`. The objects are not modified.

    A change has a `resource`, an `action`, its `holds` and the `patch` to apply, which can have
    values from the Secrets among the objects. Print or log `shown_patch`, where they are masked.
    A creation has `object` and `shown_object` likewise, and a deletion has `propagation`.
    """
    from backscan.compiler.documents import compile_policy
    from backscan.engine.planner import plan_changes
    from backscan.policies.compiled import Companions
    from backscan.policies.ttl import ttl_policy

    compiled = list(policies._compiled.current().policies.values())
    if ttl:
        compiled.append(compile_policy(ttl_policy(), Companions()))
    planned = plan_changes(compiled, policies._lookups(objects, registries), retrofit=retrofit)
    return {
        "changes": [_change_json(change) for change in planned.changes],
        "results": [result.to_json() for result in planned.results],
    }


def _change_json(change: "Change") -> dict[str, Any]:
    by_action: dict[str, dict[str, Any]] = {
        "create": {"object": change.after, "shown_object": change.shown_after},
        "delete": {"propagation": change.propagation},
    }
    described = {
        "resource": change.resource.to_json(),
        "action": change.action.value,
        "holds": [hold.value for hold in change.holds],
        "patch": change.patch,
        "shown_patch": change.shown_patch,
    } | by_action.get(change.action, {})
    # A change shares its values with the compiled policies, which are reused.
    return {name: deepcopy(value) for name, value in described.items()}
