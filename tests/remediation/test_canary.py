"""A canary is written first, and the rest only once it is healthy."""

import pytest

from tests.support.samples import OWNER, deployment

NAMES = ("a", "b", "c")
ROLL = {"spec": {"template": OWNER}}
COUNTS = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
READY = dict.fromkeys(COUNTS, 1) | {
    "conditions": [
        {"type": "Available", "status": "True"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]
}
STUCK = {
    "conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]
}


@pytest.fixture
def plan(site):
    for name in NAMES:
        site.cluster.create(deployment(name, site.namespace))
    return site.plan(ROLL, "Deployment")


def report(site, name, status):
    """Does a controller's part."""
    seen = {"observedGeneration": site.get(name, "Deployment")["metadata"]["generation"]}
    site.edit(name, {"status": status | seen}, "Deployment", "status")


def rolled(site):
    templates = {name: site.get(name, "Deployment")["spec"]["template"] for name in NAMES}
    return [name for name, each in templates.items() if "owner" in each["metadata"]["labels"]]


def test_the_rest_wait_for_the_canary(site, plan):
    meanwhile = []

    def turn_healthy(_):
        meanwhile.extend(rolled(site))
        report(site, "a", READY)

    site.proxy.on("GET", "/deployments/a$", turn_healthy, after=2)

    assert site.apply(plan, "--canary", 1).status == 0
    assert (meanwhile, rolled(site)) == (["a"], list(NAMES))


def test_a_failed_canary_is_undone_and_ends_the_plan(site, plan):
    site.proxy.on("GET", "/deployments/b$", lambda _: report(site, "b", STUCK), after=1)

    done = site.apply(plan, "--canary", 2)

    assert (done.status, "b is Failed" in done.stderr) == (1, True)
    assert (site.apply(plan).status, rolled(site)) == (1, [])
    assert site.statuses(plan) == {"a": "undone", "b": "undone", "c": "cancelled"}
    assert site.results() == dict.fromkeys(NAMES, "fail")


def test_health_from_before_the_write_does_not_pass_a_canary(site, plan):
    report(site, "a", READY)

    done = site.apply(plan, "--canary", 1, "--canary-timeout", 0)

    assert (done.status, "still InProgress" in done.stderr, rolled(site)) == (1, True, [])


def test_a_canary_that_was_interrupted_is_seen_through(site, plan):
    site.kill_at_write("apply", plan, "--yes", "--canary", 1, landed=True)

    assert (site.apply(plan, "--canary-timeout", 0).status, rolled(site)) == (1, [])
    assert site.statuses(plan) == {"a": "undone", "b": "cancelled", "c": "cancelled"}


def test_a_change_that_restarts_pods_is_the_preferred_canary(site, plan):
    site.config_maps("settings")
    both = site.preview(site.policy(OWNER, name="own"), site.policy(ROLL, "Deployment"))["plan"]

    site.apply(both, "--canary", 1, "--canary-timeout", 0)

    assert [name for name, status in site.statuses(both).items() if status == "undone"] == ["a"]
