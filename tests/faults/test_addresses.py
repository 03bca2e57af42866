"""Addresses that are wrong or unanswered, and messages that are not backscan's."""

import ssl

import pytest
from celery import Celery

from backscan.errors import BackscanError
from backscan_models.db.connection import Database
from backscan_worker.broker import Queue
from scripts.servers.processes import free_port
from tests.support.samples import require_label

PASSWORD = "zqxjkw"
NOWHERE = f"127.0.0.1:{free_port()}"
BROKER, DATABASE = "BACKSCAN_BROKER_URL", "BACKSCAN_DATABASE_URL"


@pytest.mark.parametrize("command", ["worker", "scheduler"])
@pytest.mark.parametrize(
    ("setting", "url"),
    [
        pytest.param(BROKER, f"redis://:{PASSWORD}@{NOWHERE}/0", id="broker"),
        pytest.param(DATABASE, f"postgresql://me:{PASSWORD}@{NOWHERE}/db", id="database"),
    ],
)
def test_a_process_that_cannot_connect_says_so_once(local, broker_url, command, setting, url):
    local.environment |= {BROKER: broker_url, setting: url}

    assert local.spawn(command).popen.wait(60) == 2
    (line,) = local.logs().splitlines()
    assert NOWHERE in line
    assert f"check {setting}" in line
    assert PASSWORD not in line


@pytest.mark.parametrize(
    "url",
    [
        f"redis://:{PASSWORD}/{PASSWORD}@{NOWHERE}/0",
        f"redis://:{PASSWORD}?{PASSWORD}@{NOWHERE}/0",
        f"redis://:{PASSWORD}#{PASSWORD}@{NOWHERE}/0",
        f"redis://:{PASSWORD}@{PASSWORD}@{NOWHERE}/0",
        f"redis://:[{PASSWORD}@{NOWHERE}/0",
        f"redis://me:{PASSWORD}",
        f"redis://{NOWHERE}/{PASSWORD}",
        f"redis://{NOWHERE}/0?password={PASSWORD}",
        f"rediss://:{PASSWORD}@{NOWHERE}/0",
        f"amqp://:{PASSWORD}@{NOWHERE}/0",
        f"sentinel://:{PASSWORD}@{NOWHERE}/0",
        f"sentinel://:{PASSWORD},{PASSWORD}@{NOWHERE},{NOWHERE}/0?master_name=jobs",
        f"sentinel://{NOWHERE}/0?master_name=jobs&sentinel_password={PASSWORD}",
        f"sentinel://{NOWHERE}/0?master_name=jobs&sentinel_password={PASSWORD}@{PASSWORD}",
    ],
    ids=lambda url: url.replace(NOWHERE, "HOST"),
)
def test_a_broker_password_is_never_shown(url):
    with pytest.raises(BackscanError, match=BROKER) as caught:
        Queue(url).depth()
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("url", ["rediss://{}/0", "sentinels://{}/0?master_name=jobs"])
def test_a_tls_broker_has_its_certificate_checked(url):
    app = Celery(changes=Queue(url.format(NOWHERE)).celery_settings)
    assert app.connection().ssl["ssl_cert_reqs"] in (ssl.CERT_REQUIRED, "required")
    assert app.backend.connparams["ssl_cert_reqs"] == ssl.CERT_REQUIRED


@pytest.mark.parametrize(
    "url",
    [
        "sentinel://:a%3Bb@one,[::1]:5000/2?master_name=jobs",
        "sentinel://:a;b@one/2;sentinel://:a;b@[::1]:5000/2?master_name=jobs",
    ],
    ids=["a-list", "as-celery-writes-it"],
)
def test_sentinels_are_listed_in_either_way(url):
    assert Queue(url).address == "sentinel://one:26379,[::1]:5000/2"
    assert Queue(url).celery_settings["broker_url"] == (
        "sentinel://:a%3Bb@one:26379/2;sentinel://:a%3Bb@[::1]:5000/2"
    )


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://me:{PASSWORD}/{PASSWORD}@{NOWHERE}/db",
        f"postgresql://me:x@{PASSWORD}@{NOWHERE}/db",
        f"postgresql://me:x@{PASSWORD}?{PASSWORD}@{NOWHERE}/db",
        f"postgresql://me:x@{PASSWORD}/{PASSWORD}@{NOWHERE}/db",
        f"postgresql://me:{PASSWORD}",
        f"postgresql://{NOWHERE}/db?password={PASSWORD}",
        f"postgresql://me:{PASSWORD}@{NOWHERE}/db?colour=red",
        f"postgresql://me:{PASSWORD},{PASSWORD}",
        f"postgresql://me:x@{PASSWORD}@{NOWHERE},{NOWHERE}/db",
        f"postgresql://me:1,{PASSWORD}/{PASSWORD}@{NOWHERE},{NOWHERE}/db",
        f"mysql://me:{PASSWORD}@{NOWHERE}/db",
        f"sqlite://me:{PASSWORD}@{NOWHERE}/db",
        f"password={PASSWORD}",
    ],
    ids=lambda url: url.replace(NOWHERE, "HOST"),
)
def test_a_database_password_is_never_shown(url):
    with pytest.raises(BackscanError, match=DATABASE) as caught:
        Database(url).ping()
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("login", [f"me:{PASSWORD}", f"me:{PASSWORD}/{PASSWORD}"])
def test_a_cluster_password_is_never_shown(running, control_plane, login):
    kubeconfig = control_plane.write_kubeconfig({}, server=f"https://{login}@{NOWHERE}")
    running.configure(kubeconfig)
    request = running.send("backscan.scan")
    policy = running.write("policy.yaml", require_label())
    done = running.run("scan", policy, "--cluster", "--kubeconfig", kubeconfig, "--name", "other")
    run = running.await_run(request.get(timeout=60))

    assert (run.status, done.status > 1) == ("failed", True)
    assert PASSWORD not in f"{done}{running.gaps(run.id)}{running.logs()}"


def test_a_pickled_task_is_refused(running, proxy):
    with Celery(broker=running.environment[BROKER], set_as_current=False) as client:
        client.send_task("backscan.scan", serializer="pickle")
    running.await_log("ContentDisallowed")

    run = running.call("backscan.scan")
    assert running.column("SELECT id FROM v_runs WHERE cluster = :name", name=proxy.name) == [
        run.id
    ]
