"""Wherever problems are counted, they are counted alike."""

import random
import re

import pytest

from backscan.problems import rule_identity
from scripts.servers.control_plane import ControlPlane
from scripts.servers.processes import wait_until
from tests.support import samples
from tests.support.controller_manager import ControllerManager
from tests.support.dashboard import blocks, visiting, words
from tests.support.notifying import listening
from tests.support.sample_fleet import PIN_IMAGES, scan

ONLY_PODS = samples.cel_policy("pinned-pods", samples.NO_LATEST_TAG)


@pytest.fixture
def cluster(binaries):
    with ControlPlane(binaries) as plane, ControllerManager(plane):
        yield plane


def number(pattern, text):
    found = re.search(pattern, text)
    return int(found[1]) if found else 0


def test_a_deployment_that_is_broken_rolled_fixed_and_broken_again(local, cluster):
    namespace = cluster.new_namespace()
    policies = local.write("policies.yaml", PIN_IMAGES, ONLY_PODS)
    source = "--cluster", "--kubeconfig", cluster.kubeconfig, "--name", "prod"

    def roll_out(image):
        web = samples.deployment("web", namespace)
        web["spec"] |= {"replicas": 2, "strategy": {"type": "Recreate"}}
        web["spec"]["template"]["spec"]["containers"][0]["image"] = image
        cluster.apply(web)

        def images():
            return [
                e["spec"]["containers"][0]["image"] for e in cluster.list("v1", "Pod", namespace)
            ]

        wait_until(lambda: images() == [image] * 2, "the new pods")

    seen, first_seen = [], set()
    with listening(local) as told, visiting(local) as site:
        local.run("scan", policies, *source)
        told.deliver()
        for run, image in enumerate(("a:latest", "b:latest", "b:1", "c:latest"), start=2):
            roll_out(image)
            in_a_terminal = r"(\d+) problems? in 1 workload"
            counts = {
                "scan": number(in_a_terminal, local.run("scan", policies, *source).stdout),
                "report": number(in_a_terminal, local.run("report").stdout),
                "diff": len(local.run("diff", 1, run, "-o", "json").json["new"]),
                "view": len(local.rows("SELECT * FROM v_problems WHERE state = 'open'")),
                "fleet": number(r"(\d+) open problem", words(site.get("/"))),
                "tiles": sum(map(int, re.findall(r"</span> <b>(\d+)</b></a>", site.get("/").text))),
                "trend": number(r": (\d+) problem", ["", *blocks(site.get("/"), "rect")][-1]),
                "list": number(r"(\d+) open problem", words(site.get("/findings"))),
                "policies": sum(
                    map(int, re.findall(r"(\d+) (?:high|unrated)", words(site.get("/policies"))))
                ),
                "runs": int(blocks(site.get("/runs"), "tr")[1].split()[-1]),
            }
            assert len(set(counts.values())) == 1, counts
            messages = told.messages()
            seen.append(
                (
                    counts["scan"],
                    local.run("diff", run - 1, run).stdout.splitlines()[-1],
                    [(len(each["new"]), len(each["resolved"])) for each in messages],
                    number(r"(\d+) resolved problem", words(site.get("/findings?state=resolved"))),
                    words(site.get("/findings")).count("reopened"),
                )
            )
            first_seen |= set(
                local.rows("SELECT policy, first_seen FROM v_problems WHERE state <> 'dormant'")
            )
            if image == "b:1":
                assert "1 only on dormant ReplicaSets" in local.run("report").stdout

    assert seen == [
        (2, "2 new problems, 0 ended", [(2, 0)], 0, 0),
        (2, "0 new problems, 0 ended", [], 0, 0),
        (0, "0 new problems, 2 ended", [(0, 2)], 2, 0),
        (2, "0 new problems, 2 reopened, 0 ended", [(2, 0)], 2, 2),
    ]
    assert len(first_seen) == 2
    assert set(local.column("SELECT resolution FROM v_problems WHERE state = 'resolved'")) == {
        "fixed"
    }


def test_problems_follow_findings_through_any_change(on_each_database):
    site, chance = on_each_database, random.Random(21)

    def some_objects(name):
        image = chance.choice(["a:1", "a:latest"])
        top = samples.deployment(name)
        top["spec"]["template"]["spec"] = samples.pod(image=image)["spec"]
        spec = top["spec"] | {"replicas": chance.choice([0, 1])}
        middle = samples.resource("apps/v1", "ReplicaSet", f"{name}-a", "shop", spec=spec)
        pod = samples.pod(
            f"{name}-a-{chance.randrange(2)}", image=image, **{"pod-template-hash": "a"}
        )
        if chance.random() < 0.4:
            samples.owned(top, "Widget", "operated", "example.com/v1")
        chain = (
            top,
            samples.owned(middle, "Deployment", name),
            samples.owned(pod, "ReplicaSet", f"{name}-a"),
        )
        return [each for each in chain if chance.random() < 0.75]

    for _ in range(12):
        objects = [each for name in "abcd" for each in some_objects(name)]
        scan(site, "prod", objects, *chance.sample([PIN_IMAGES, ONLY_PODS], chance.randint(1, 2)))
        if chance.random() < 0.2:
            site.run("policy", "delete", "pinned-pods")
        columns = "SELECT workload_kind, workload_name, policy, rule FROM"
        findings = site.rows(f"{columns} v_findings WHERE resolved_at IS NULL AND NOT dormant")
        problems = site.rows(f"{columns} v_problems WHERE state = 'open'")
        assert sorted(map(tuple, problems)) == sorted(
            {(*e[:3], rule_identity(e.rule)) for e in findings}
        )
        assert number(r"(\d+) problems? in", site.run("report").stdout) == len(problems)


def test_a_plan_changes_no_count_of_problems(local):
    objects = [samples.namespace_object(), samples.pod(), samples.config_map("prices")]
    scan(local, "prod", objects, samples.require_label())
    scan(
        local, "prod", objects, samples.patch_existing("own", "shop", samples.OWNER), command="plan"
    )
    report = local.run("report").stdout
    assert "1 problem in 1 workload: 1 unrated\nNot counted as problems: 1 waiting change" in report
    assert local.run("diff", 1, 2).stdout == "0 new problems, 0 ended\n"
    assert local.column("SELECT name FROM v_findings ORDER BY name") == ["cart", "prices"]
    with visiting(local) as site:
        assert " up " not in words(site.get("/"))
