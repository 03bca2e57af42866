"""The order in which workers take a run's steps, on both databases."""

from datetime import timedelta

from backscan_models.db.connection import Database
from backscan_models.runs import leases
from tests.support.samples import pod, require_label


def test_the_next_listing_goes_first_only_while_another_worker_judges(on_each_database):
    run_id = on_each_database.run_on([pod()], [require_label()], "-o", "json").json["run"]["id"]
    database = Database(on_each_database.database_url)

    def claim():
        with database.writing() as session:
            period = timedelta(minutes=1)
            return leases.claim(session, run_id, ["judge", "list"], period, beside_others="list")

    with database.writing() as session:
        leases.enqueue(session, run_id, [("judge", 1), ("judge", 2), ("judge", 3), ("list", 9)])
    first = claim()
    with database.writing() as session:
        leases.complete(session, first)
    taken = [first, claim(), claim(), claim()]
    database.close()
    assert [each.subject for each in taken] == [1, 2, 9, 3]
