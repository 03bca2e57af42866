"""The measures of image verification, against a real registry on loopback."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.figures import Figure
from benchmarks.rig import Rig
from benchmarks.timing import BenchmarkError, timed
from scripts.servers.binaries import find_image_tools
from scripts.servers.installation import COMMAND, sqlite_url
from scripts.servers.registry import Registry, new_key, public_pem

_PODS, _IMAGES, _UNSIGNED_EVERY = 15_000, 300, 20
_KYVERNO_PODS = 300


def images(rig: Rig) -> Iterator[Figure]:
    """Pods come in turn, so that no two neighbours have one image."""
    with Registry(find_image_tools()) as registry:
        folder, key = registry.folder, new_key()
        pushed = [registry.push(f"shop/app-{number}") for number in range(_IMAGES)]
        for number, image in enumerate(pushed):
            if number % _UNSIGNED_EVERY:
                registry.sign(image, key)
        pods = [_pod(number, pushed[number % _IMAGES]) for number in range(_PODS)]
        policy, output = _saved(folder / "policy.yaml", _policy(public_pem(key))), folder / "out"
        settings = {"registries": [{"host": registry.host, "insecure": True}]}
        environment = registry.environment | {
            "BACKSCAN_CONFIG": str(_saved(folder / "settings.yaml", settings)),
            "BACKSCAN_DATABASE_URL": sqlite_url(folder),
        }

        def measure(*command: str | Path) -> tuple[float, int, Counter[str]]:
            before = registry.requests
            cpu = timed(command, output, environment).cpu
            text = output.read_text()
            results = json.loads(text[text.index("{") :])["results"]
            return cpu, registry.requests - before, Counter(each["result"] for each in results)

        def kyverno(count: int) -> tuple[float, int, Counter[str]]:
            (folder / "some.yaml").write_text(yaml.safe_dump_all(pods[:count]))
            flags = ("--registry", "--policy-report", "--continue-on-fail", "--output-format=json")
            return measure(
                rig.binaries / "kyverno", "apply", policy, "-r", folder / "some.yaml", *flags
            )

        listing = _saved(folder / "pods.json", {"apiVersion": "v1", "kind": "List", "items": pods})
        first, again = (
            measure(*COMMAND, "scan", policy, "-r", listing, "-o", "json") for _ in "12"
        )
        once, twice = kyverno(_KYVERNO_PODS), kyverno(2 * _KYVERNO_PODS)
    failing = _PODS // _UNSIGNED_EVERY
    if not first[2] == again[2] == {"pass": _PODS - failing, "fail": failing}:
        raise BenchmarkError(f"backscan's results are wrong: {first[2]}, then {again[2]}")
    if once[2]["fail"] != _KYVERNO_PODS // _UNSIGNED_EVERY:
        raise BenchmarkError(f"Kyverno's results differ: {once[2]}")
    cpu, requests = ((twice[each] - once[each]) / _KYVERNO_PODS for each in (0, 1))
    scale = f"{_PODS:,} pods of {_IMAGES} images"
    readings = f"Kyverno {once[1]:,} for the first {_KYVERNO_PODS} pods, then {requests:.1f} a pod"
    yield Figure(f"Registry requests to verify {scale}", readings, first[1], "")
    readings = f"one image in {_UNSIGNED_EVERY} is unsigned, and is searched again"
    yield Figure("Registry requests of the rescan", readings, again[1], "")
    theirs = once[0] + cpu * (_PODS - _KYVERNO_PODS)
    readings = (
        f"{first[0]:.1f} s; Kyverno {theirs:.0f} s, extrapolated from {cpu * 1e3:.1f} ms a pod"
    )
    yield Figure(f"CPU to verify {scale}", readings, theirs / first[0], " times less")


def _saved(path: Path, document: dict) -> Path:
    path.write_text(json.dumps(document))
    return path


def _pod(number: int, image: str) -> dict:
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"pod-{number:05}", "namespace": "shop"},
        "spec": {"containers": [{"name": "app", "image": f"{image.partition('@')[0]}:1"}]},
        "status": {"containerStatuses": [{"name": "app", "imageID": image}]},
    }


def _policy(key: str) -> dict:
    keys = {"publicKeys": key, "rekor": {"ignoreTlog": True}, "ctlog": {"ignoreSCT": True}}
    entry = {"imageReferences": ["*"], "attestors": [{"entries": [{"keys": keys}]}]}
    entry |= dict.fromkeys(("mutateDigest", "verifyDigest", "required"), False)
    match = {"any": [{"resources": {"kinds": ["Pod"]}}]}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": "signed"},
        "spec": {"rules": [{"name": "key", "match": match, "verifyImages": [entry]}]},
    }
