"""Policies about images, Pods to hold them against, and a front for the registry."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

from backscan import api
from scripts.servers.registry import base64
from scripts.servers.services import serving
from tests.support.evaluation import compiled

PASSWORD = "correct-horse"
BASIC = f"Basic {base64(f'ci:{PASSWORD}'.encode())}"
NO_LOG = {"rekor": {"ignoreTlog": True}, "ctlog": {"ignoreSCT": True}}
PODS = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
ALL_SIGNED = "images.containers.all(image, verifyImageSignatures(image, [attestors.a]) > 0)"


def pod(*images, name="web", running="", **spec):
    containers = [{"name": f"c{index}", "image": each} for index, each in enumerate(images)]
    status = {"containerStatuses": [{"name": "c0", "imageID": running}]}
    head = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"}}
    return head | {"spec": {"containers": containers, **spec}, "status": status}


def secret(namespace, name, values):
    data = {key: base64(value.encode()) for key, value in values.items()}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


def docker_config(host, password=PASSWORD):
    return json.dumps({"auths": {host: {"auth": base64(f"ci:{password}".encode())}}})


def pull_secret(namespace, *arguments, name="pull"):
    return secret(namespace, name, {".dockerconfigjson": docker_config(*arguments)})


def wanting(authorization, challenge):
    def intercept(request):
        is_welcome = request.headers["Authorization"] == authorization
        return None if is_welcome else (401, {"WWW-Authenticate": challenge}, b"")

    return intercept


def by_key(key, **fields):
    return {"keys": {"publicKeys": key, **NO_LOG}, **fields}


def classic(name="signed", **rule):
    rule = {"name": "check", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}} | rule
    head = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}}
    return head | {"spec": {"rules": [rule]}}


def verifying(*entries, count=0, name="signed", rule=None, **fields):
    entry = {"imageReferences": ["*"], "verifyDigest": False, "mutateDigest": False}
    if entries:
        entry["attestors"] = [{"entries": list(entries)} | ({"count": count} if count else {})]
    return classic(name, verifyImages=[entry | fields], **rule or {})


def in_cel(key, *expressions, kind="ImageValidatingPolicy", **spec):
    cosign = {"key": {"data": key}, "ctlog": {"insecureIgnoreTlog": True}}
    usual = {
        "matchConstraints": {"resourceRules": [PODS]},
        "validations": [
            {"expression": each, "message": "no"} for each in expressions or [ALL_SIGNED]
        ],
    }
    if key is not None:
        usual["attestors"] = [{"name": "a", "cosign": cosign}]
        usual["validationConfigurations"] = {"verifyDigest": False}
    head = {"apiVersion": "policies.kyverno.io/v1", "kind": kind}
    return head | {"metadata": {"name": "signed", "namespace": "shop"}, "spec": usual | spec}


def plain_http(*servers):
    return [{"host": each.host, "insecure": True} for each in servers]


def results(policy, objects, *servers, **options):
    policies = api.Policies(compiled(*policy if isinstance(policy, list) else [policy]))
    return api.scan(policies, objects, **{"registries": plain_http(*servers)} | options)


def said(policy, image, *servers, others=(), **options):
    """`outcome: message`, of the one result for a Pod or for a Pod of that image."""
    subject = pod(image) if isinstance(image, str) else image
    (result,) = results(policy, [subject, *others], *servers, **options)
    return f"{result['result']}: {result['message']}"


def tagged(image, server=None):
    repository = image.partition("@")[0]
    return f"{server.host}/{repository.partition('/')[2]}:1" if server else f"{repository}:1"


@contextmanager
def front(registry, intercept=lambda _request: None, tls=None):
    """Serves the registry's content, unless `intercept` gives (status, headers, body).

    Its `requests` are (path, Authorization).
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            self.server.requests.append((self.path, self.headers["Authorization"]))
            if not (reply := intercept(self)):
                content = registry.get(*self.path.removeprefix("/v2/").split("/", 1))
                reply = (404, {}, b"") if content is None else (200, {}, content)
            status, headers, body = reply
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            with suppress(OSError):
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    with serving(Handler, tls) as server:
        yield server
