import re

import pytest
import sqlalchemy

from scripts.servers.paths import REPOSITORY
from tests.support.samples import exception, pod, require_label

PAGE = (REPOSITORY / "docs/database.md").read_text()
QUERIES, GRANTS = (
    block.strip().rstrip(";").split(";") for block in re.findall(r"```sql\n(.*?)```", PAGE, re.S)
)


def test_the_page_lists_each_views_columns(on_each_database, database_url):
    on_each_database.run("runs")
    inspector = sqlalchemy.inspect(sqlalchemy.create_engine(database_url))
    listed = dict(re.findall(r"^\| `(v_\w+)` \|.*\| (.*) \|$", PAGE, re.M))
    assert listed == {
        view: ", ".join(column["name"] for column in inspector.get_columns(view))
        for view in inspector.get_view_names()
    }


def test_the_example_queries_answer_their_questions(on_each_database):
    site = on_each_database
    site.write("policy.yaml", require_label(), exception("require-team", "reformed"))
    site.write("pods.yaml", pod("cart"), pod("reformed", team="a"))
    site.run("scan", "policy.yaml", "-r", "pods.yaml", "--name", "prod")

    failing, trend, untrusted, needless = map(site.rows, QUERIES)

    assert [(row.workload_name, row.rule) for row in failing] == [("cart", "has-label")]
    assert [row.failures for row in trend] == [1]
    assert untrusted == []
    assert [row.name for row in needless] == ["reformed"]


def test_the_read_only_role_sees_views_and_no_tables(fleet, postgres_url):
    fleet.run("runs")
    for statement in GRANTS:
        fleet.rows(statement)
    reader = sqlalchemy.create_engine(postgres_url.replace("backscan@", "backscan_reader@"))
    with reader.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM v_results").scalar() == 0
        with pytest.raises(sqlalchemy.exc.ProgrammingError, match="permission denied"):
            connection.exec_driver_sql("SELECT * FROM chunks")
