"""The scheduler's choices at chosen times, read from the messages that it leaves in Redis."""

import base64
import json
from datetime import timedelta

import pytest
import redis
from structlog.testing import capture_logs

from backscan_models.tables import now
from backscan_tasks.triggers.schedule import Scheduler
from backscan_worker import celery_app
from tests.support.generating import cleanup
from tests.support.samples import exception, patch_existing, require_label

NOON = now().replace(hour=12, minute=0, second=30)


@pytest.fixture
def tick(on_each_database, broker_url, monkeypatch):
    site = on_each_database
    site.configure(clusters=[{"name": "east"}, {"name": "west"}], schedule="0 * * * *")
    for name, value in (site.environment | {"BACKSCAN_BROKER_URL": broker_url}).items():
        monkeypatch.setenv(name, value)
    scheduler, queue = Scheduler(celery_app.runtime()), redis.Redis.from_url(broker_url)

    def at(minutes):
        """The tasks sent for east, as (name, policy). Their runs then count as ended."""
        scheduler.tick(NOON + timedelta(minutes=minutes))
        site.rows("UPDATE runs SET status = 'complete'")
        sent = []
        while raw := queue.rpop("celery"):
            message = json.loads(raw)
            arguments = json.loads(base64.b64decode(message["body"]))[1]
            sent.append((arguments["cluster"], message["headers"]["task"], arguments["policy"]))
        east, west = ([e[1:] for e in sent if e[0] == name] for name in ("east", "west"))
        assert east == west
        return sorted(east)

    yield at
    celery_app.runtime().database.close()
    celery_app.runtime.cache_clear()
    celery_app.celery_app.cache_clear()


def test_each_policy_runs_on_its_own_schedule(on_each_database, tick):
    often = require_label("tier", annotations={"backscan/schedule": "*/15 * * * *"})
    mutating = patch_existing("add-owner", "shop", {"data": {"owner": "platform"}})
    switched_off = patch_existing("manual", "shop", {"data": {"mode": "quiet"}})
    switched_off["spec"]["rules"][0]["mutate"]["mutateExistingOnPolicyUpdate"] = False
    on_each_database.write("policies/all.yaml", require_label(), often, mutating, switched_off)
    everything = [
        ("backscan.mutate_existing", "add-owner"),
        ("backscan.scan_policy", "require-team"),
        ("backscan.scan_policy", "require-tier"),
    ]

    assert tick(0) == everything
    assert on_each_database.column("SELECT cluster FROM v_runs ORDER BY id") == ["east", "west"]
    assert tick(14) == []
    assert tick(15) == [("backscan.scan_policy", "require-tier")]
    assert tick(600) == everything
    assert tick(601) == []


def test_a_cleanup_waits_for_its_schedule_even_when_new_or_edited(on_each_database, tick):
    sent = [("backscan.mutate_existing", "tidy")]
    on_each_database.write("policies/all.yaml", cleanup("kinds: [Job]", schedule="30 * * * *"))
    assert [tick(0), tick(29), tick(30), tick(31)] == [[], [], sent, []]
    on_each_database.write("policies/all.yaml", cleanup("kinds: [Pod]", schedule="*/20 * * * *"))
    assert [tick(45), tick(59), tick(60)] == [[], [], sent]


def test_a_changed_policy_or_exception_is_due_at_once(on_each_database, tick):
    on_each_database.write("policies/all.yaml", require_label(), require_label("tier"))
    tick(0)
    on_each_database.write(
        "policies/all.yaml", require_label(severity="high"), require_label("tier")
    )
    assert tick(1) == [("backscan.scan_policy", "require-team")]
    on_each_database.write("policies/waiver.yaml", exception("require-tier", "cart"))
    assert tick(2) == [("backscan.scan_policy", "require-tier")]
    assert tick(3) == []


def test_runs_wait_for_a_folder_that_has_just_changed_but_not_for_ever(on_each_database, tick):
    on_each_database.write("policies/all.yaml", require_label())
    tick(0)
    on_each_database.configure(steady_seconds=30)
    on_each_database.write("policies/more.yaml", require_label("tier"))

    assert (tick(60), tick(62)) == ([], [("backscan.scan_policy", "require-team")])
    assert "kept changing" in on_each_database.gaps(3)[0]


def test_settings_that_lose_their_clusters_are_reported_once(on_each_database, tick):
    tick(0)
    on_each_database.configure(clusters=[])

    with capture_logs() as logged:
        assert (tick(60), tick(120)) == ([], [])

    assert [each["event"] for each in logged] == [
        "no cluster is configured, so nothing is scheduled"
    ]
