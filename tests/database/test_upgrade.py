"""A database that the released commit wrote, seen only through commands and documented views."""

import json
import re
import sqlite3
import uuid
from contextlib import closing

import psycopg
import pytest

from tests.support.released import FOLDER, HOME, KUBECONFIG, NAMESPACE, VIEWS, view_rows


def long_ago(text):
    """So that every stored time has passed, whatever this machine's clock says."""
    return re.sub(r"\b\d{4}(?=-\d\d-\d\d[ T])", lambda year: str(int(year[0]) - 8), text)


class Released:
    """The stored database of an installation's kind, and what was recorded with it."""

    def __init__(self, installation):
        self.backscan = installation
        self.is_sqlite = installation.database_url.startswith("sqlite")
        name = "sqlite" if self.is_sqlite else "postgresql"
        self.sql = long_ago((FOLDER / f"{name}.sql").read_text())
        self.record = json.loads(long_ago((FOLDER / f"{name}.json").read_text()))
        self.runs = self.record["runs"]

    def load(self, replacements=()):
        sql, url = self.sql, self.backscan.database_url
        for old, new in replacements:
            sql = sql.replace(old, new)
        if self.is_sqlite:
            with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
                connection.executescript(sql)
        else:
            with psycopg.connect(url) as connection:
                connection.execute(sql)

    def migrate(self):
        done = self.backscan.run("runs")
        assert done.status == 0, done.stderr

    def statuses(self, plan):
        query = "SELECT name, status FROM v_changes WHERE plan = :plan"
        return dict(self.backscan.rows(query, plan=self.runs[plan]))


@pytest.fixture
def released(on_each_database):
    return Released(on_each_database)


@pytest.fixture
def cluster(released, control_plane):
    """The test cluster with the recorded objects, and the database rewritten to be about it."""
    control_plane.start()
    metadata = {"name": NAMESPACE, "labels": {"budget": "retail"}}
    control_plane.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    kubeconfig = control_plane.write_kubeconfig({"token": control_plane.token}, context="prod")
    released.backscan.environment["KUBECONFIG"] = str(kubeconfig)
    system = control_plane.get("v1", "Namespace", "", "kube-system")
    replacements = [
        (released.record["identity"], system["metadata"]["uid"]),
        (KUBECONFIG, str(kubeconfig)),
        (HOME, str(released.backscan.folder)),
    ]
    objects = released.record["objects"]
    for each in objects:
        replacements.append(
            (each["metadata"]["uid"], control_plane.create(each)["metadata"]["uid"])
        )
    released.load(replacements)
    yield control_plane
    for each in objects:
        control_plane.delete(each["apiVersion"], each["kind"], NAMESPACE, each["metadata"]["name"])


def narrowed(value, recorded):
    """Without the keys that later releases may add."""
    if isinstance(value, dict) and isinstance(recorded, dict):
        return {key: narrowed(value[key], each) for key, each in recorded.items() if key in value}
    if isinstance(value, list) and isinstance(recorded, list) and len(value) == len(recorded):
        return [narrowed(*pair) for pair in zip(value, recorded, strict=True)]
    return value


def test_every_row_of_every_view_is_as_recorded(released):
    released.load()
    released.migrate()

    def settled(rows, columns):
        # A migration may end the unfinished run, and say why.
        unfinished = released.runs["unfinished"]
        kept = [row for row in rows if row.get("run", row.get("id")) != unfinished]
        return sorted(([row[column] for column in columns] for row in kept), key=repr)

    for view, recorded in released.record["views"].items():
        columns = list(recorded[0]) if recorded else ["run", "message"]
        rows = view_rows(released.backscan, view)
        assert settled(rows, columns) == settled(recorded, columns), view
    query = "SELECT status FROM v_runs WHERE id = :id"
    assert released.backscan.column(query, id=released.runs["unfinished"]) in (
        ["running"],
        ["failed"],
    )


def test_commands_give_the_recorded_answers(released):
    released.load()
    for question, recorded in released.record["answers"].items():
        answer = released.backscan.run(*question.split(), "-o", "json").json
        # They say that the results have gone stale since.
        recorded.pop("notes", None)
        if question == "runs":
            # The latest is the unfinished one.
            answer, recorded = answer["runs"][1:], recorded["runs"][1:]
        assert narrowed(answer, recorded) == recorded, question


def test_the_applied_plan_is_undone(released, cluster):
    cluster.patch("v1", "ConfigMap", NAMESPACE, "flags", {"data": {"since": "kept"}})

    done = released.backscan.run("undo", released.runs["applied"], "--yes")

    assert done.status == 0, done
    assert released.statuses("applied") == {"flags": "undone", "prices": "undone"}
    flags = cluster.get("v1", "ConfigMap", NAMESPACE, "flags")
    assert flags["data"] == {"mode": "old", "since": "kept"}
    assert "owner" not in flags["metadata"].get("labels", {})


def test_the_waiting_plan_is_applied(released, cluster):
    done = released.backscan.run("apply", released.runs["waiting"], "--yes")

    assert done.status == 0, done
    assert released.statuses("waiting") == {"cart": "applied", "search": "applied"}
    deployments = cluster.list("apps/v1", "Deployment", NAMESPACE)
    assert [each["metadata"]["labels"]["budget"] for each in deployments] == ["retail"] * 2


@pytest.mark.usefixtures("cluster")
def test_a_rescan_keeps_when_findings_were_first_seen(released):
    def findings(rows):
        columns = ("policy", "rule", "kind", "name", "first_seen", "first_run", "resolution")
        ours = [e for e in rows if (e["cluster"], e["action"]) == ("prod", "scan")]
        return sorted(([row[column] for column in columns] for row in ours), key=repr)

    done = released.backscan.run("scan", "--cluster", "-n", NAMESPACE, "-o", "json")

    assert done.status == 1, done
    assert done.json["run"]["id"] > released.runs["unfinished"]
    rows = view_rows(released.backscan, "v_findings")
    assert findings(rows) == findings(released.record["views"]["v_findings"])


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_read_only_role_keeps_its_grants(released):
    released.load()
    role = f"reader_{uuid.uuid4().hex}"
    released.backscan.rows(f"CREATE ROLE {role} LOGIN")
    released.backscan.rows(f"GRANT SELECT ON {', '.join(VIEWS)} TO {role}")

    released.migrate()

    with psycopg.connect(released.backscan.database_url, user=role) as reader:
        for view in VIEWS:
            rows = reader.execute(f"SELECT * FROM {view}").fetchall()
            assert len(rows) >= len(released.record["views"][view]), view
        query = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'"
        assert {name for (name,) in reader.execute(query)} == set(VIEWS)


def test_problems_are_worked_out_from_the_findings(released, cluster):
    released.migrate()
    site, subject = released.backscan, "SELECT cluster, workload_kind, workload_name, policy FROM"
    findings = f"{subject} v_findings WHERE resolved_at IS NULL AND NOT dormant AND action"
    for state, action in (("open", "scan"), ("waiting", "plan")):
        problems = set(site.rows(f"{subject} v_problems WHERE state = '{state}'"))
        assert problems == set(site.rows(f"{findings} = '{action}'")) != set()
    before = set(site.rows("SELECT * FROM v_problems WHERE state <> 'waiting'"))
    assert {each.resolution for each in before} >= {"fixed", "deleted"}

    site.run("scan", "--cluster", "-n", NAMESPACE)

    assert set(site.rows("SELECT * FROM v_problems WHERE state <> 'waiting'")) == before
