"""The wheel, built from only the files that the Dockerfile copies."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.servers.paths import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
INSTRUCTIONS = [line.split() for line in (REPOSITORY / "deploy/Dockerfile").read_text().split("\n")]
COPIED = [
    source
    for words in INSTRUCTIONS
    if words[:1] == ["COPY"] and not words[1].startswith("--from")
    for source in words[1:-1]
]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    context = tmp_path_factory.mktemp("context")
    for name in COPIED:
        if (source := REPOSITORY / name).is_dir():
            shutil.copytree(source, context / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, context)
    # A build from a checkout leaves out whatever this ignores.
    shutil.copy(REPOSITORY / ".gitignore", context)
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(command, cwd=context, check=True, capture_output=True)
    with zipfile.ZipFile(next(context.glob("dist/*.whl"))) as archive:
        yield {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    "pattern",
    [
        "models/backscan_models/db/migrations/**/*.py",
        "models/backscan_models/**/*.sql",
        "worker/backscan_worker/**/templates/**/*.*",
        "worker/backscan_worker/**/static/**/*.*",
    ],
)
def test_the_wheel_holds(wheel, pattern):
    folder, _, inside = pattern.partition("/")
    root = REPOSITORY / folder
    files = {each.relative_to(root).as_posix() for each in root.glob(inside)}
    assert files
    assert files <= wheel.keys()


def test_the_wheel_holds_the_tables_the_command_the_licence_and_no_more_packages(wheel):
    (about,) = {name.split("/")[0] for name in wheel if ".dist-info/" in name}
    packages = {"backscan", "backscan_models", "backscan_tasks", "backscan_worker"}

    assert {name.split("/")[0] for name in wheel} == {about, *packages}
    assert {f"{each}/py.typed" for each in packages} <= wheel.keys()
    assert {f"backscan/cluster/builtin_{e}.json" for e in ("types", "schemas")} <= wheel.keys()
    assert b"backscan = backscan_worker.cli:main" in wheel[f"{about}/entry_points.txt"]
    assert b"Apache License" in wheel[f"{about}/licenses/LICENSE"]


def test_the_build_context_is_what_the_dockerfile_copies():
    lines = (REPOSITORY / ".dockerignore").read_text().splitlines()
    assert "*" in lines
    assert {line[1:] for line in lines if line.startswith("!")} == set(COPIED)


def test_the_image_runs_as_a_numbered_user_other_than_root():
    (user,) = (words[1] for words in INSTRUCTIONS if words[:1] == ["USER"])
    assert all(int(each) > 0 for each in user.split(":"))


def test_every_dependency_has_a_pin_that_satisfies_it():
    pins = {}
    for pin in map(Requirement, (REPOSITORY / "requirements.txt").read_text().splitlines()):
        (exact,) = pin.specifier
        assert exact.operator == "=="
        pins[canonicalize_name(pin.name)] = exact.version
    for wanted in map(Requirement, PROJECT["project"]["dependencies"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, "run `make pins`"
