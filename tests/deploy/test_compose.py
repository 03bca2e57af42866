"""docker-compose.yml as Compose reads it, and its services as local processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from scripts.servers.installation import Installation
from scripts.servers.paths import REPOSITORY
from scripts.servers.processes import LOOPBACK
from tests.support.containers import Container
from tests.support.samples import pod, require_label

WRITE_ENV = REPOSITORY / "deploy/compose/write-env"
SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "BACKSCAN_DASHBOARD_TOKEN")


def write_env(folder, kubeconfig=__file__):
    return subprocess.run([WRITE_ENV, kubeconfig], cwd=folder, capture_output=True, text=True)


def written(folder):
    return dict(line.split("=", 1) for line in (folder / ".env").read_text().splitlines())


def configure(binaries, folder, **variables):
    files = ("--file", REPOSITORY / "docker-compose.yml", "--env-file", folder / ".env")
    command = [binaries / "docker-compose", *files, "config", "--format", "json"]
    environment = {"HOME": str(folder)} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def services_of(done):
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_passwords_are_new_private_and_never_replaced(tmp_path):
    write_env(tmp_path)
    first = written(tmp_path)

    assert len({first[name] for name in SECRETS}) == 3
    assert {len(first[name]) for name in SECRETS} == {48}
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert write_env(tmp_path).returncode == 2
    assert written(tmp_path) == first


@pytest.mark.parametrize("name", [*SECRETS, "BACKSCAN_KUBECONFIG"])
def test_it_has_no_default_for(binaries, tmp_path, name):
    write_env(tmp_path)
    done = configure(binaries, tmp_path, **{name: ""})
    assert done.returncode == 1
    assert f"{name} is missing a value: run deploy/compose/write-env" in done.stderr


def test_services_are_checked_read_only_and_on_loopback(binaries, tmp_path):
    write_env(tmp_path)
    services = services_of(configure(binaries, tmp_path))

    assert set(services) == {"redis", "postgres", "scheduler", "worker", "dashboard"}
    assert all(each["healthcheck"]["test"] and each["read_only"] for each in services.values())
    ports = [port for each in services.values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {LOOPBACK}
    # Either would keep a second worker from starting.
    assert not {"ports", "container_name"} & services["worker"].keys()
    mounts = [mount for each in services.values() for mount in each["volumes"]]
    for mount in (each for each in mounts if each["type"] == "bind"):
        assert mount["read_only"]
        assert Path(mount["source"]).exists()


def bind_mounts(container, service):
    for volume in service["volumes"]:
        source = Path(volume["source"])
        if source.is_dir():
            files = {each.name: each.read_text() for each in source.glob("*.yaml")}
            container.mount(volume["target"], files)
        else:
            container.path(volume["target"]).symlink_to(source)


def await_health(container, service, binaries):
    form, *words = map(container.localised, service["healthcheck"]["test"])
    path = os.pathsep.join([str(Path(sys.executable).parent), str(binaries), os.defpath])
    options = {"env": service["environment"] | {"PATH": path}, "shell": form == "CMD-SHELL"}
    container.process.wait_until(
        lambda: subprocess.run(words, capture_output=True, **options).returncode == 0
    )


def test_its_services_become_healthy_and_scan_the_mounted_cluster(
    binaries, tmp_path, control_plane, namespace, postgres_server, postgres_url
):
    control_plane.create(pod("cart", namespace))
    (policies := tmp_path / "policies").mkdir()
    (policies / "team.yaml").write_text(yaml.safe_dump(require_label(namespace=namespace)))
    write_env(tmp_path, control_plane.kubeconfig)
    services = services_of(configure(binaries, tmp_path, BACKSCAN_POLICY_FOLDER=str(policies)))

    # The image's entry point, which makes the database, is not run: the test server stands in.
    postgres = Container(tmp_path / "postgres", 5432, {"5432": str(postgres_server.port)})
    postgres.process = postgres_server.process
    made = services["postgres"]["environment"]
    database = f"postgresql://{made['POSTGRES_USER']}@postgres:5432/{made['POSTGRES_DB']}"
    redis = Container(tmp_path / "redis", 6379)
    addresses = {database: postgres_url, "redis:6379": f"{LOOPBACK}:{redis.port}"}
    ports = {"scheduler": 9100, "worker": 9100, "dashboard": 8080}
    containers = {name: Container(tmp_path / name, ports[name], addresses) for name in ports}

    with Installation(tmp_path, postgres_url) as stack:
        program, *arguments = services["redis"]["command"]
        arguments += ["--bind", LOOPBACK, "--port", "6379"]
        stack.processes.append(redis.start(arguments, {}, [binaries / program]))
        await_health(redis, services["redis"], binaries)
        await_health(postgres, services["postgres"], binaries)
        for name, container in containers.items():
            service = services[name]
            assert service["environment"]["PGPASSWORD"] == made["POSTGRES_PASSWORD"]
            bind_mounts(container, service)
            stack.processes.append(container.start(service["command"], service["environment"]))
        for name, container in containers.items():
            container.process.wait_until(lambda each=container: each.status("/healthz"))
            await_health(container, services[name], binaries)

        assert stack.await_run(1).status == "complete"
        results = stack.rows("SELECT cluster, name, result FROM v_results")
        assert results == [("default", "cart", "fail")]
        token = written(tmp_path)["BACKSCAN_DASHBOARD_TOKEN"]
        assert containers["dashboard"].status("/", Authorization=f"Bearer {token}") == 200
        assert "Read-only file system" not in stack.logs()
