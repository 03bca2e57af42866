"""`backscan test`."""

import json
from xml.etree import ElementTree

import pytest

from scripts.servers.paths import EXAMPLES
from tests.support.suites import HAS_TEAM, cel, classic, expect, pod

SUITE = [classic(validate=HAS_TEAM | {"message": "<team> \x1b[0m"})], [pod()]


def test_the_example_suite_holds(local):
    done = local.run("test", EXAMPLES)
    assert (done.status, done.stdout.splitlines()[-1]) == (0, "1 suite: 5 passed, 0 failed")


def test_a_mismatch_in_each_format(local, write_suite):
    path = write_suite(*SUITE, [expect("fail"), expect("pass")])
    table, as_json, junit = (local.run("test", path, "-o", e) for e in ("table", "json", "junit"))
    assert {table.status, as_json.status, junit.status} == {1}
    assert "p/r on Pod default/cart: expected pass, got fail" in table.stdout
    assert "\x1b" not in table.stdout
    assert json.loads(as_json.stdout)["summary"] == {
        "suites": 1,
        "passed": 1,
        "failed": 1,
        "errors": 0,
    }
    (failure,) = ElementTree.fromstring(junit.stdout).iter("failure")
    assert "<team>" in failure.text


def test_hidden_folders_are_searched_and_no_suite_is_an_error(local, write_suite, tmp_path):
    hidden = tmp_path / "top" / ".tests"
    hidden.mkdir(parents=True)
    assert local.run("test", hidden.parent).status == 2
    files = {"policies": ["../../policies.yaml"], "resources": ["../../resources.yaml"]}
    path = write_suite(*SUITE, [expect("fail")])
    test = path.read_text()
    for (name,) in files.values():
        test = test.replace(f"- {name.rpartition('/')[2]}", f"- {name}")
    (hidden / path.name).write_text(test)
    assert local.run("test", hidden.parent).status == 0


@pytest.mark.parametrize(
    ("results", "fields", "complaint"),
    [
        ([], {}, "nothing is tested"),
        ([expect("passed")], {}, "results[0].result"),
        ([expect("fail", patchedResourses="a.yaml")], {}, "did you mean patchedResources?"),
        ([expect("fail")], {"variables": "absent.yaml"}, "absent.yaml: cannot be read"),
        ([expect("fail")], {"exceptions": ["http://127.0.0.1:9/a.yaml"]}, "is a URL"),
    ],
)
def test_a_broken_suite_costs_only_itself(local, write_suite, results, fields, complaint):
    done = local.run("test", write_suite(*SUITE, results, **fields), EXAMPLES)
    assert done.status == 2
    assert complaint in done.stdout
    assert "5 passed, 0 failed, 1 suite not run" in done.stdout


@pytest.mark.parametrize(
    ("converted", "status"),
    [
        (cel("false", source="p/r"), 0),
        (cel("true", source="p/r"), 1),
        (cel("false", source="q/r"), 1),
    ],
)
def test_given_policies_replace_the_suites_own(local, write_suite, converted, status):
    path = write_suite(*SUITE, [expect("fail")], files={"converted": [converted]})
    assert local.run("test", path, "--policies", path.with_name("converted.yaml")).status == status
