import shutil

import pytest

from backscan.compiler import documents
from backscan.digests import digest_of_package
from tests.support.cel_policies import validating_policy
from tests.support.evaluation import only_policy


@pytest.mark.parametrize(
    ("name", "matters"),
    [("engine/rules.py", True), ("kinds.json", True), ("__pycache__/rules.cpython.pyc", False)],
)
def test_a_package_is_known_by_its_code_and_tables_wherever_it_is(tmp_path, name, matters):
    first, second = tmp_path / "first", tmp_path / "second"
    (first / name).parent.mkdir(parents=True)
    (first / name).write_text("1")
    shutil.copytree(first, second, copy_function=shutil.copy)
    assert digest_of_package(first) == digest_of_package(second)
    (second / name).write_text("2")
    assert (digest_of_package(first) != digest_of_package(second)) is matters


def test_a_policy_has_another_digest_under_another_engine(monkeypatch):
    before = only_policy(validating_policy()).digest
    assert only_policy(validating_policy()).digest == before
    monkeypatch.setattr(documents, "engine_digest", lambda: "another")
    assert only_policy(validating_policy()).digest != before
