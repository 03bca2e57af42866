import copy
import subprocess
import sys

import pytest

import backscan
from tests.support.samples import (
    config_map,
    namespace_object,
    patch_existing,
    pod,
    require_label,
    resource,
)


def test_scan_gives_the_commands_results(local):
    path = local.write("policy.yaml", require_label(), require_label("tier", background=False))
    objects = [pod("cart", team="checkout"), pod("legacy")]
    printed = local.run("scan", path, "-r", local.write("pods.yaml", *objects), "-o", "json").json

    policies = backscan.load_policies(path)

    assert backscan.scan(policies, iter(objects)) == printed["results"]
    assert policies.names == ["require-team", "require-tier"]
    assert [each["policy"] for each in policies.left_out] == ["require-tier"]


def test_plan_leaves_the_objects_alone(local):
    path = local.write("policy.yaml", patch_existing("quiet", "shop", {"data": {"mode": "quiet"}}))
    objects = [namespace_object("shop"), config_map("settings")]
    original = copy.deepcopy(objects)

    (change,) = backscan.plan(backscan.load_policies([path]), objects)["changes"]

    assert change["patch"] == [{"op": "replace", "path": "/data/mode", "value": "quiet"}]
    assert objects == original


def test_plan_gives_a_secrets_true_patch_and_a_masked_one_to_show(local):
    copying = patch_existing("copy", "shop", {"data": {"b": "{{ target.data.a }}"}}, "Secret")
    secret = resource("v1", "Secret", "db", "shop", data={"a": "aHVudGVyMg=="})
    policies = backscan.load_policies(local.write("policy.yaml", copying))

    planned = backscan.plan(policies, [namespace_object("shop"), secret])

    (change,) = planned["changes"]
    assert change.pop("patch") == [{"op": "add", "path": "/data/b", "value": "aHVudGVyMg=="}]
    assert (change["action"], change["holds"]) == ("patch", ["no-undo"])
    assert change["shown_patch"] == [{"op": "add", "path": "/data/b", "value": "***"}]
    assert "aHVudGVyMg" not in repr(planned)


def test_bad_input_raises_input_error(local):
    with pytest.raises(backscan.InputError, match="cannot be read"):
        backscan.load_policies(local.folder / "missing.yaml")
    with pytest.raises(backscan.InputError, match="no policy"):
        backscan.load_policies(local.write("pods.yaml", pod("cart")))
    policies = backscan.load_policies(local.write("policy.yaml", require_label()))
    with pytest.raises(backscan.InputError, match="object 2"):
        backscan.scan(policies, [pod("cart"), {"kind": "Pod"}])


def test_the_library_loads_neither_celery_nor_sql(local):
    program = f"""
import sys, backscan
backscan.scan(backscan.load_policies(sys.argv[1]), [{pod("cart")}])
print(sorted({{"celery", "sqlalchemy", "kubernetes"}} & sys.modules.keys()))
"""
    command = [sys.executable, "-c", program, local.write("policy.yaml", require_label())]
    assert subprocess.check_output(command) == b"[]\n"
