"""Prints a synthetic cluster as one JSON List: Namespaces, Deployments and their running Pods."""

import argparse
import json
import random
import sys
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_SERVICES_PER_NAMESPACE = 25
_STARTED = "2026-03-02T09:30:00Z"
_LAPSES = ("root", "tag", "registry", "limits", "probes", "capability", "host", "owner")


def cluster(pods: int, replicas: int) -> Iterator[Json]:
    """A larger cluster begins with the objects of a smaller one."""
    for number, first in enumerate(range(0, pods, replicas)):
        rng = random.Random(number)
        name, namespace = f"service-{number}", f"unit-{number // _SERVICES_PER_NAMESPACE}"
        if number % _SERVICES_PER_NAMESPACE == 0:
            yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        lapses = set(rng.sample(_LAPSES, rng.choice([0, 0, 0, 0, 1, 3])))
        labels = {"service": name} | ({} if "owner" in lapses else {"owner": namespace})
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        spec = _pod_spec(rng, name, lapses)
        yield {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": {
                "replicas": replicas,
                "selector": {"matchLabels": {"service": name}},
                "template": {"metadata": {"labels": labels}, "spec": spec},
            },
        }
        for ordinal in range(first, min(first + replicas, pods)):
            yield {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": metadata | {"name": f"{name}-{ordinal}"},
                "spec": spec | {"nodeName": f"node-{rng.randrange(5000)}"},
                "status": _status(rng, spec),
            }


def _pod_spec(rng: random.Random, service: str, lapses: set[str]) -> Json:
    names = [service, *rng.sample(["mesh", "metrics", "logs"], rng.randrange(3))]
    volumes: list[Json] = [{"name": "settings", "configMap": {"name": service}}]
    if "host" in lapses:
        volumes.append({"name": "runtime", "hostPath": {"path": "/run"}})
    return {
        "serviceAccountName": service,
        "hostNetwork": "host" in lapses,
        "securityContext": {"runAsNonRoot": "root" not in lapses, "fsGroup": 2000},
        "containers": [_container(rng, name, at, lapses) for at, name in enumerate(names)],
        "volumes": volumes,
        "tolerations": [
            {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute"}
            for state in ("not-ready", "unreachable")
        ],
    }


def _container(rng: random.Random, name: str, position: int, lapses: set[str]) -> Json:
    registry = "public.example.org" if "registry" in lapses else "registry.example.com"
    tag = "latest" if "tag" in lapses else f"v{rng.randrange(1, 500)}"
    port = 8000 + position
    amounts = {"cpu": f"{rng.randrange(10, 2000)}m", "memory": f"{rng.randrange(64, 4096)}Mi"}
    added = {"add": ["SYS_PTRACE"]} if "capability" in lapses else {}
    probe = {"httpGet": {"path": "/ready", "port": port}, "timeoutSeconds": 2}
    return {
        "name": name,
        "image": f"{registry}/{name}:{tag}",
        "ports": [{"containerPort": port, "protocol": "TCP"}],
        "env": [{"name": f"OPTION_{at}", "value": rng.randbytes(12).hex()} for at in range(10)],
        "resources": {"requests": amounts} | ({} if "limits" in lapses else {"limits": amounts}),
        "volumeMounts": [{"name": "settings", "mountPath": "/settings", "readOnly": True}],
        "securityContext": {
            "allowPrivilegeEscalation": "root" in lapses,
            "readOnlyRootFilesystem": "root" not in lapses,
            "capabilities": {"drop": ["ALL"], **added},
        },
    } | ({} if "probes" in lapses else {"readinessProbe": probe, "livenessProbe": probe})


def _status(rng: random.Random, spec: Json) -> Json:
    containers = [
        {
            "name": each["name"],
            "image": each["image"],
            "containerID": f"containerd://{rng.randbytes(32).hex()}",
            "state": {"running": {"startedAt": _STARTED}},
            "ready": True,
        }
        for each in spec["containers"]
    ]
    conditions = [{"type": "Ready", "status": "True", "lastTransitionTime": _STARTED}]
    return {"phase": "Running", "conditions": conditions, "containerStatuses": containers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pods", type=int)
    parser.add_argument("--replicas", type=int, default=5, help="pods per Deployment")
    parser.add_argument("--list", action="store_true", required=True, help="the only format")
    arguments = parser.parse_args()
    sys.stdout.write('{"apiVersion": "v1", "kind": "List", "items": [')
    for index, each in enumerate(cluster(arguments.pods, arguments.replicas)):
        sys.stdout.write(f"{',' if index else ''}\n{json.dumps(each)}")
    sys.stdout.write("]}\n")


if __name__ == "__main__":
    main()
