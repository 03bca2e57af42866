"""Kills, lost answers and rival appliers. A repeated write of TALLY would show as a second x."""

import json
import threading

import pytest

from scripts.servers.proxy import ALWAYS, answer, drop, lose_answer
from tests.support.remediation import TALLY, Site
from tests.support.samples import OWNER

NAMES = ("a", "b", "c")


def assert_applied_once(site, plan, names=NAMES):
    assert [site.get(name)["data"]["mode"] for name in names] == ["plainx"] * len(names)
    assert site.statuses(plan) == dict.fromkeys(names, "applied")


@pytest.mark.parametrize("landed", [False, True], ids=["before-it-lands", "after-it-lands"])
def test_a_kill_in_mid_apply(site, landed):
    site.config_maps(*NAMES)
    plan = site.plan(TALLY | OWNER)

    site.kill_at_write("apply", plan, "--yes", landed=landed, after=1)

    assert site.statuses(plan) == {"a": "applied", "b": "applying", "c": "planned"}
    site.label("b", team="theirs")
    assert site.apply(plan).status == 0
    assert_applied_once(site, plan)
    assert site.undo(plan).status == 0
    assert (site.labels("b"), site.get("b")["data"]) == ({"team": "theirs"}, {"mode": "plain"})


@pytest.mark.parametrize(("landed", "status"), [(False, "cancelled"), (True, "undone")])
def test_an_interrupted_apply_can_be_undone_and_then_goes_no_further(site, landed, status):
    site.config_maps(*NAMES)
    plan = site.plan()
    site.kill_at_write("apply", plan, "--yes", landed=landed, after=1)

    assert site.undo(plan).status == 0
    assert site.apply(plan).status == 1

    assert site.statuses(plan) == {"a": "undone", "b": status, "c": "cancelled"}
    assert [site.labels(name) for name in NAMES] == [{}, {}, {}]


@pytest.mark.parametrize("fault", [lose_answer, drop], ids=["lost-answer", "lost-request"])
def test_a_broken_connection(site, fault):
    site.config_maps(*NAMES)
    plan = site.plan(TALLY)
    site.on_write(fault, after=1)

    assert site.apply(plan).status == 0
    assert_applied_once(site, plan)


def test_a_write_that_was_edited_before_it_could_be_confirmed_is_not_repeated(site):
    site.config_maps("a")
    plan = site.plan(TALLY | OWNER)

    def land_and_edit(exchange):
        lose_answer(exchange)
        site.label("a", owner="theirs")

    site.on_write(land_and_edit)

    assert (site.apply(plan).status, site.get("a")["data"]) == (1, {"mode": "plainx"})
    assert "perhaps from an interrupted write" in site.changes(plan)["a"].reason


def test_a_write_that_lands_after_apply_has_given_up_on_it(site):
    site.config_maps("a")
    plan, late = site.plan(TALLY), []
    site.on_write(lambda exchange: late.append(exchange.asked) or answer(504)(exchange))
    site.on_write(answer(401), times=ALWAYS)

    assert (site.apply(plan).status, site.statuses(plan)) == (1, {"a": "applying"})
    site.proxy.heal()
    site.edit("a", json.loads(late[0].body))
    assert site.apply(plan).status == 0
    assert_applied_once(site, plan, ["a"])


def test_two_appliers_write_each_change_once(on_each_database, proxy, namespace):
    site = Site(on_each_database, proxy, namespace)
    names = [f"map-{number}" for number in range(8)]
    site.config_maps(*names)
    plan, together = site.plan(TALLY), threading.Barrier(2)
    site.on_write(lambda _: together.wait(120), times=2)

    appliers = [site.backscan.spawn("apply", plan, "--yes") for _ in range(2)]

    assert [each.popen.wait(120) for each in appliers] == [0, 0], site.backscan.logs()
    assert_applied_once(site, plan, names)


def test_each_process_takes_its_turn_after_those_that_others_have_booked(site, monkeypatch):
    site.config_maps("a", "b")
    first, second = site.plan(), site.plan({"data": {"mode": "strict"}})
    site.backscan.configure(writes_per_second=0.001)
    pauses = []
    monkeypatch.setattr("backscan_tasks.remediation.safeguards.sleep", pauses.append)

    assert [site.apply(plan).status for plan in (first, second)] == [0, 0]

    assert [round(seconds, -3) for seconds in pauses] == [0, 1000, 2000, 3000]
