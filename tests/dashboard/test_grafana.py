"""Each query of the Grafana dashboard, as a role that may read only the documented views."""

import json
import re
import uuid

import psycopg
import pytest

from scripts.servers.paths import REPOSITORY
from tests.support.sample_fleet import ODD_CLUSTER

DASHBOARD = json.loads((REPOSITORY / "deploy/grafana/backscan.json").read_text())
PANELS = {panel["title"]: panel["targets"] for panel in DASHBOARD["panels"]}


@pytest.fixture(scope="module")
def reader(postgresql_fleet):
    role = f"reader_{uuid.uuid4().hex}"
    manual = (REPOSITORY / "docs/database.md").read_text()
    grant = re.search("GRANT SELECT ON .*? TO ", manual, re.S)[0]
    postgresql_fleet.rows(f"CREATE ROLE {role} LOGIN")
    postgresql_fleet.rows(grant + role)
    url = postgresql_fleet.database_url
    with psycopg.connect(url, user=role, autocommit=True) as connection:
        yield connection


def answer(reader, title, clusters=("prod", "patchy", "empty", ODD_CLUSTER)):
    [target] = PANELS[title]
    query = target["rawSql"].replace("${cluster:sqlstring}", ",".join(f"'{c}'" for c in clusters))
    query = re.sub(r"\$__timeFilter\((\w+)\)", r"\1 BETWEEN now() - interval '1d' AND now()", query)
    return reader.execute(query).fetchall()


def test_the_role_cannot_read_tables(reader):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.execute("SELECT * FROM chunks")


def test_the_variable_lists_the_clusters(reader):
    [query] = [e["query"] for e in DASHBOARD["templating"]["list"] if e["type"] == "query"]
    assert {row[0] for row in reader.execute(query)} == {"prod", "patchy", "empty", ODD_CLUSTER}


@pytest.mark.parametrize("title", PANELS)
def test_every_panel_has_something_to_show(reader, title):
    assert answer(reader, title)[0][0]


def test_the_numbers_are_the_dashboards_own(reader):
    assert answer(reader, "Open problems", ["prod"]) == [(4,)]
    assert answer(reader, "Open problems over time", ["prod"])[-1][1:] == ("prod", 4)
    assert answer(reader, "Critical and high", ["prod"]) == [(1,)]
    assert answer(reader, "Fixed in this period") == [(1,)]
    assert answer(reader, "Clusters in doubt") == [(3,)]
    assert {row[0]: row[1] for row in answer(reader, "Clusters")} == {
        "prod": "complete",
        "patchy": "partial",
        "empty": "no results",
        ODD_CLUSTER: "stale",
    }
