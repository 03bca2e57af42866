"""What workers and the scheduler log."""

import logging

from backscan_worker import logs
from scripts.servers.control_plane import rule
from scripts.servers.monitoring import events
from scripts.servers.processes import wait_until
from tests.support.samples import config_map, patch_existing, pod, require_label


def test_a_run_is_logged_from_its_opening_to_its_end(fleet, control_plane, namespace):
    control_plane.create(config_map("settings", namespace))
    account = control_plane.account(rule("get list patch", "configmaps namespaces"))
    fleet.configure(account.kubeconfig, remediation="apply", schedule="@yearly")
    fleet.write(
        "policies/all.yaml",
        require_label(),
        require_label("tier", kind="ConfigMap", namespace=namespace),
        patch_existing("set-mode", namespace, {"data": {"mode": "unmistakable"}}),
    )
    fleet.spawn("scheduler")
    fleet.start_worker()
    wait_until(lambda: events(fleet.logs(), "run ended"), "the run to end")

    def said(event, *fields):
        lines = events(fleet.logs(), event)
        assert {(each["run"], each["cluster"]) for each in lines} == {(1, "prod")}
        return [tuple(each.get(name) for name in fields) for each in lines]

    assert said("run opened", "by", "jobs") == [("schedule", 3)]
    assert ("configmaps",) in said("kind listed", "kind")
    gaps = said("gap", "reason", "policy")
    assert sorted(reason for reason, _ in gaps) == sorted(fleet.gaps(1))
    assert {policy for _, policy in gaps} == {"require-team"}
    assert said("change applied", "policy", "object") == [("set-mode", f"{namespace}/settings")]
    ((status, level, seconds),) = said("run ended", "status", "level", "seconds")
    assert (status, level, seconds > 0) == ("partial", "warning", True)
    assert "unmistakable" not in fleet.logs()


def test_a_command_logs_nothing(local):
    policy, objects = local.write("p.yaml", require_label()), local.write("o.yaml", pod("a"))
    process = local.spawn("scan", policy, "-r", objects)
    assert process.popen.wait(120) == 1
    assert "run ended" not in local.logs()


def record(message, level=logging.ERROR, **fields):
    return logging.makeLogRecord({"msg": message, "levelno": level, "fields": fields})


def test_a_repeated_error_is_held_back_and_then_counted(monkeypatch):
    repeats = logs.Repeats(quiet_seconds=300)

    def complaint(second, reason="the database is down"):
        monkeypatch.setattr(logs.time, "monotonic", lambda: second)
        made = record({"event": "will try again", "reason": reason, "timestamp": second})
        return made.fields if repeats.filter(made) else None

    assert [complaint(second) for second in (0, 5, 10)] == [{}, None, None]
    assert complaint(15, "the broker is down") == {}
    assert [complaint(second) for second in (300, 305)] == [{"repeats": 2}, None]


def test_what_counts_as_a_repeat():
    passes = logs.Repeats(quiet_seconds=3600).filter
    assert [passes(record(f"Trying again in {n} seconds")) for n in (2, 4)] == [True, False]
    assert [passes(record("gap", run=run)) for run in (1, 2, 2)] == [True, True, False]
    assert [passes(record("pruned", logging.INFO)) for _ in range(2)] == [True, True]
