"""Confines a session to some clusters, namespaces or owners.

Every statement is given a WITH clause that hides each table and view behind a query of the same
name. One that has no rule here is empty, so no page has to remember to filter, and a new table
shows nothing until it is added.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, Text, event, inspect, literal
from sqlmodel import Session, SQLModel, select

from backscan_models.queries.freshness import CLUSTERS_VIEW
from backscan_models.tables import ClusterRow

_GAP = "'something fell short, and this token does not show the details'"
_NOTHING = "1 = 0"
_NO_ITEMS, _NO_FIELDS = "'[]'", "'{}'"


class Limits(NamedTuple):
    """None lets all through."""

    clusters: tuple[str, ...] | None = None
    namespaces: tuple[str, ...] | None = None
    owners: tuple[str, ...] | None = None

    @property
    def has_whole_clusters(self) -> bool:
        return self.namespaces is None and self.owners is None


class _Rule(NamedTuple):
    rows: str = "1 = 1"
    # Expressions that stand in for columns.
    instead: dict[str, str] | None = None


def confine(session: Session, limits: Limits) -> None:
    """For the rest of the session, which must have read nothing, and can then only read."""
    connection = session.connection()

    def quoted(values: Iterable[str]) -> list[str]:
        options = {"literal_binds": True}
        return [str(literal(e, Text).compile(connection, compile_kwargs=options)) for e in values]

    known = session.exec(select(ClusterRow.id, ClusterRow.name)).all()
    ids = [id for id, name in known if limits.clusters is None or name in limits.clusters]
    rules = _rules(limits, ", ".join(map(str, [0, *ids])), quoted)
    names = [*SQLModel.metadata.tables, *inspect(connection).get_view_names()]
    rules |= {name: _Rule(_NOTHING) for name in names if name not in rules}
    shadows = ", ".join(_shadow(connection, name, rule) for name, rule in rules.items())

    def shadowed(_connection: Any, _cursor: Any, statement: str, parameters: Any, *_: Any) -> Any:
        if not statement.lstrip().startswith("SELECT"):
            raise ValueError("a confined session takes only plain SELECT statements")
        return f"WITH {shadows} {statement}", parameters

    event.listen(connection, "before_cursor_execute", shadowed, retval=True)


def _shadow(connection: Connection, name: str, rule: _Rule) -> str:
    columns = "*"
    if instead := rule.instead:
        table = SQLModel.metadata.tables.get(name, CLUSTERS_VIEW)
        values = {each.name: f't."{each.name}"' for each in table.columns} | instead
        if connection.dialect.name == "postgresql":
            values |= {e: f"{instead[e]}::json" for e in instead if type(table.c[e].type) is JSON}
        columns = ", ".join(f'{value} AS "{column}"' for column, value in values.items())
    # SQLite would take the bare name for the shadow itself.
    source = f'main."{name}"' if connection.dialect.name == "sqlite" else f'"{name}"'
    return f'"{name}" AS NOT MATERIALIZED (SELECT {columns} FROM {source} t WHERE {rule.rows})'


def _rules(
    limits: Limits, ids: str, quoted: Callable[[Iterable[str]], list[str]]
) -> dict[str, _Rule]:
    """Each reads only the shadows before it, and calls its own table `t`."""

    def among(column: str, values: Iterable[str] | None) -> str:
        return "1 = 1" if values is None else f"{column} IN ({', '.join(quoted(values))})"

    def seen(table: str, link: str) -> str:
        return f"EXISTS (SELECT 1 FROM {table} s WHERE {link})"

    def owned(key: str) -> str:
        return seen("ownership", f's."key" = t."{key}"') if limits.owners else "1 = 1"

    in_cluster, in_namespace = f"t.cluster_id IN ({ids})", among("t.namespace", limits.namespaces)
    here = f"{in_cluster} AND {in_namespace}"
    # What belongs to a namespace, and to no object in it.
    is_home = in_namespace
    if limits.owners:
        is_home = "t.namespace IN (SELECT namespace FROM objects)"
    is_home = f"(t.namespace = '' OR {is_home})"
    has_owner = {
        name: f"replace(',' || t.owners || ',', ',' || {name} || ',', '') <> ',' || t.owners || ','"
        for name in quoted(limits.owners or ())
    }
    own = " || ".join(
        f"CASE WHEN {has} THEN {e} || ',' ELSE '' END" for e, has in has_owner.items()
    )
    has_objects = " OR ".join(seen(each, "s.cluster_id = t.id") for each in ("objects", "health"))
    is_whole = limits.has_whole_clusters
    of_run = seen("runs", "s.id = t.run_id")
    rules = {
        "ownership": _Rule(f"{in_namespace} AND {among('t.owner', limits.owners)}"),
        "objects": _Rule(f"{here} AND {owned('key')}"),
        "health": _Rule(f"{here} AND {owned('key')}"),
        "findings": _Rule(seen("objects", 's."key" = t.object_key')),
        "problems": _Rule(
            f"{here} AND ({' OR '.join(has_owner.values()) or '1 = 1'})",
            {"owners": f"rtrim({own}, ',')"} if own else None,
        ),
        "verdict_sets": _Rule("t.id IN (SELECT set_id FROM objects)"),
        "set_members": _Rule("t.set_id IN (SELECT set_id FROM objects)"),
        "verdicts": _Rule(
            "t.id IN (SELECT verdict_id FROM findings UNION ALL SELECT verdict_id FROM set_members)"
        ),
        "clusters": _Rule(
            f"t.id IN ({ids}) AND ({'1 = 1' if limits.clusters else has_objects})",
            {"import_problems": _NO_ITEMS},
        ),
        "v_clusters": _Rule(
            "t.cluster IN (SELECT name FROM clusters)",
            None
            if is_whole
            else {"refresh_problem": f"CASE t.refresh_problem WHEN '' THEN '' ELSE {_GAP} END"},
        ),
        "runs": _Rule(
            f"t.cluster_id IN (SELECT id FROM clusters) AND {is_home}", {"options": _NO_FIELDS}
        ),
        "jobs": _Rule(f"{of_run} AND {is_home}", None if is_whole else {"problem": "''"}),
        "changes": _Rule(
            f"{seen('runs', 's.id = t.plan_id')} AND {in_namespace} AND {owned('object_key')}",
            # Any other reason can name a canary, or count the whole plan.
            None
            if is_whole
            else {"reason": "CASE t.status WHEN 'refused' THEN t.reason ELSE '' END"},
        ),
        # Conditions speak of every cluster.
        "documents": _Rule(
            f"(t.cluster = '' OR t.cluster IN (SELECT name FROM clusters)) AND {is_home} "
            "AND t.role = 'policy'",
            {"body": _NO_FIELDS, "message": "''", "refusal": "''", "file": "''"},
        ),
    }
    known = "SELECT namespace || '/' || name FROM jobs WHERE namespace <> ''"
    rules["coverage"] = _Rule(
        "t.cluster_id IN (SELECT id FROM clusters) "
        f"AND (t.policy = replace(t.policy, '/', '') OR t.policy IN ({known}))"
    )
    # A verdict set lists every policy that was asked, so those of others stay, without names.
    is_known = "t.id IN (SELECT revision_id FROM verdicts)"
    rules["revisions"] = _Rule(
        instead={
            e: f"CASE WHEN {is_known} THEN t.{e} ELSE '' END"
            for e in ("namespace", "name", "category")
        }
    )
    # Of an exception that lies elsewhere, a token sees only that it waives something of its own.
    is_own = "t.cluster <> ''" if is_whole else in_namespace
    if limits.owners:
        is_own = "t.namespace IN (SELECT namespace FROM objects)"
    key = "' ' || t.namespace || '/' || t.name || ','"
    waives = seen("verdicts", f"replace(s.message || ',', {key}, '') <> s.message || ','")
    rules["exceptions"] = _Rule(
        "(t.cluster = '' OR t.cluster IN (SELECT name FROM clusters)) "
        f"AND ({_NOTHING if limits.owners else is_own} OR {waives})",
        {"policies": "''", "reason": f"CASE WHEN {is_own} THEN t.reason ELSE '' END"},
    )
    if is_whole:
        rules["plans"] = _Rule(seen("runs", "s.id = t.id"))
        return rules | dict.fromkeys(("listings", "remarks", "tallies"), _Rule(of_run))
    return rules | {
        "plans": _Rule(
            seen("changes", "s.plan_id = t.id"), {"errors": _NO_ITEMS, "error_count": "0"}
        ),
        "remarks": _Rule(f"{of_run} AND t.is_gap", {"message": _GAP}),
        # They count whole clusters. What is left tells which runs a trend can show.
        "tallies": _Rule(of_run, {"result": "'pass'", "severity": "''", "count": "0"}),
    }
