"""Prints a synthetic cluster as one JSON List, with objects as a running cluster returns them.

Each Deployment has up to three ReplicaSets, and each Pod has a token volume with a random name.
"""

import argparse
import json
import random
import sys
import uuid
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_SERVICES_PER_NAMESPACE = 25
_STARTED = "2026-03-02T09:30:00Z"
_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
_LAPSES = ("root", "tag", "registry", "limits", "probes", "capability", "host", "owner")


def cluster(pods: int, replicas: int, restarts: int) -> Iterator[Json]:
    """A larger cluster begins with the objects of a smaller one."""
    for number, first in enumerate(range(0, pods, replicas)):
        rng = random.Random(number)
        name, namespace = f"service-{number}", f"unit-{number // _SERVICES_PER_NAMESPACE}"
        if number % _SERVICES_PER_NAMESPACE == 0:
            yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        lapses = set(rng.sample(_LAPSES, rng.choice([0, 0, 0, 0, 1, 3])))
        labels = {"service": name} | ({} if "owner" in lapses else {"owner": namespace})
        spec = _pod_spec(rng, name, lapses)
        deployment = _controller(
            "Deployment", _metadata(rng, name, namespace, labels), replicas, spec
        )
        yield deployment
        for release in range(rng.randrange(3)):
            app, *others = spec["containers"]
            earlier = spec | {"containers": [app | {"image": f"{app['image']}-{release}"}, *others]}
            yield _replica_set(rng, deployment, 0, earlier)
        yield (current := _replica_set(rng, deployment, replicas, spec))
        for _ in range(first, min(first + replicas, pods)):
            yield _pod(rng, current, restarts)


def _suffix(rng: random.Random, length: int) -> str:
    return f"{rng.getrandbits(4 * length):0{length}x}"


def _metadata(
    rng: random.Random, name: str, namespace: str, labels: Json, owner: Json | None = None
) -> Json:
    uid = str(uuid.UUID(bytes=rng.randbytes(16), version=4))
    metadata = {"name": name, "namespace": namespace, "labels": labels, "uid": uid}
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True}
        identity = {key: owner["metadata"][key] for key in ("name", "uid")}
        return metadata | {"creationTimestamp": _STARTED, "ownerReferences": [reference | identity]}
    return metadata | {"creationTimestamp": _STARTED}


def _controller(kind: str, metadata: Json, replicas: int, pod_spec: Json) -> Json:
    labels = metadata["labels"]
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    head = {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata}
    return head | {"spec": spec, "status": {"replicas": replicas}}


def _replica_set(rng: random.Random, deployment: Json, replicas: int, pod_spec: Json) -> Json:
    above, template_hash = deployment["metadata"], _suffix(rng, 10)
    labels = above["labels"] | {"pod-template-hash": template_hash}
    name = f"{above['name']}-{template_hash}"
    metadata = _metadata(rng, name, above["namespace"], labels, deployment)
    return _controller("ReplicaSet", metadata, replicas, pod_spec)


def _pod(rng: random.Random, replica_set: Json, restarts: int) -> Json:
    above, template = replica_set["metadata"], replica_set["spec"]["template"]["spec"]
    name = f"{above['name']}-{_suffix(rng, 8)}"
    metadata = _metadata(rng, name, above["namespace"], above["labels"], replica_set) | {
        "generateName": f"{above['name']}-",
        "annotations": {"network.example.com/sandbox": _suffix(rng, 32)},
        "resourceVersion": str(rng.randrange(10**7) + restarts),
    }
    token = f"kube-api-access-{_suffix(rng, 5)}"
    mounts = [{"name": token, "mountPath": _TOKEN_FOLDER, "readOnly": True}]
    projected = {"sources": [{"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}}]}
    spec = template | {
        "containers": [
            each | {"volumeMounts": each["volumeMounts"] + mounts}
            for each in template["containers"]
        ],
        "volumes": [*template["volumes"], {"name": token, "projected": projected}],
        "nodeName": f"node-{rng.randrange(5000)}",
    }
    head = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
    return head | {"spec": spec, "status": _status(rng, spec, restarts)}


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


def _status(rng: random.Random, spec: Json, restarts: int) -> Json:
    containers = [
        {
            "name": each["name"],
            "image": each["image"],
            "containerID": f"containerd://{rng.randbytes(32).hex()}",
            "state": {"running": {"startedAt": _STARTED}},
            "ready": True,
            "restartCount": restarts,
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
    parser.add_argument("--running", action="store_true", required=True, help="the only state")
    parser.add_argument("--restarts", type=int, default=0, help="changes each Pod's status alone")
    arguments = parser.parse_args()
    sys.stdout.write('{"apiVersion": "v1", "kind": "List", "items": [')
    for index, each in enumerate(cluster(arguments.pods, arguments.replicas, arguments.restarts)):
        sys.stdout.write(f"{',' if index else ''}\n{json.dumps(each)}")
    sys.stdout.write("]}\n")


if __name__ == "__main__":
    main()
