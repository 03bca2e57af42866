"""The small cluster of the fault tests, its policies, and what a scan of it stores."""

from tests.support.samples import (
    NO_LATEST_TAG,
    cel_policy,
    classic,
    config_map,
    denying,
    matching,
    namespace_object,
    pod,
    require_label,
)

SHOP = "shop"
PODS = 12
_VIEWS = {
    "v_results": "policy, rule, result, message, kind, namespace, name",
    "v_findings": "policy, rule, result, message, kind, namespace, name, resolution",
    "v_policy_reports": "kind, namespace, name, pass, fail, warn, error, skip",
}


def shop_objects():
    yield namespace_object(SHOP)
    yield config_map("limits", SHOP, {"banned": "pod-07"})
    for number in range(PODS):
        labels = {"team": "checkout"} if number % 2 else {}
        yield pod(f"pod-{number:02}", SHOP, f"cart:{'1.4' if number % 3 else 'latest'}", **labels)


def shop_policies():
    is_banned = denying("{{ request.object.metadata.name }}", value="{{ limits.data.banned }}")
    looks_up = {
        "name": "not-banned",
        "match": matching("Pod"),
        "context": [{"name": "limits", "configMap": {"name": "limits", "namespace": SHOP}}],
        "validate": {"message": "banned"} | is_banned,
    }
    return [
        require_label(),
        require_label("owner", "ConfigMap", SHOP),
        cel_policy("pin-images", NO_LATEST_TAG),
        classic("obey-limits", looks_up),
    ]


def views(installation, cluster):
    query = "SELECT {} FROM {} WHERE cluster = :cluster"
    return {
        view: sorted(map(tuple, installation.rows(query.format(columns, view), cluster=cluster)))
        for view, columns in _VIEWS.items()
    }
