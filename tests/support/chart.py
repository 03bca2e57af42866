"""The Helm chart: rendered, installed in a test cluster, and with its pods run locally."""

import base64
import json
import subprocess

import yaml

from scripts.servers.paths import REPOSITORY
from scripts.servers.processes import LOOPBACK, wait_until
from tests.support.containers import Container

CHART = REPOSITORY / "deploy/helm/backscan"
RELEASE = "audit"
SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def helm(binaries, *arguments, values=None):
    command = [binaries / "helm", *arguments, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)


def rendered(binaries, **values):
    """The objects, by kind and name."""
    done = helm(binaries, "template", RELEASE, CHART, values=values)
    assert done.returncode == 0, done.stderr
    objects = filter(None, yaml.safe_load_all(done.stdout))
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


class Release:
    """In a new namespace that enforces the restricted pod security level."""

    def __init__(self, control_plane):
        self._plane = control_plane
        levels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        self.namespace = control_plane.new_namespace(levels)

    def install(self, **values):
        """Installs or upgrades, and returns Helm's warnings."""
        place = ("--kubeconfig", self._plane.kubeconfig, "--namespace", self.namespace)
        command = ("upgrade", "--install", RELEASE, CHART, *place)
        self._plane.kubeconfig.chmod(0o600)
        done = helm(self._plane.binaries, *command, values=values)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def template(self, component):
        name = f"{RELEASE}-backscan-{component}"
        return self._plane.get("apps/v1", "Deployment", self.namespace, name)["spec"]["template"]

    def allows(self, verb, resource, group=""):
        """Whether the workers' account may."""
        account = self.template("worker")["spec"]["serviceAccountName"]
        resource, _, subresource = resource.partition("/")
        user = f"system:serviceaccount:{self.namespace}:{account}"
        return self._plane.allows(
            user, verb=verb, group=group, resource=resource, subresource=subresource
        )

    def await_permission(self, *request):
        wait_until(lambda: self.allows(*request), f"permission to {request}")

    def pod(self, component, folder):
        return Pod(self._plane, self.namespace, self.template(component)["spec"], folder)


class Pod(Container):
    """Does the kubelet's part, from the objects that are in the cluster."""

    def __init__(self, control_plane, namespace, spec, folder):
        self._plane, self._namespace, self._spec = control_plane, namespace, spec
        (self._container,) = spec["containers"]
        (self._port,) = self._container["ports"]
        super().__init__(folder / self._container["name"], self._port["containerPort"])

    def run(self):
        self.update_volumes()
        if self._spec["automountServiceAccountToken"]:
            token = self._plane.issue_token(self._namespace, self._spec["serviceAccountName"])
            authority = self._plane.authority.read_text()
            self.mount(SERVICE_ACCOUNT, {"token": token, "ca.crt": authority})
        environment = {each["name"]: self._value(each) for each in self._container["env"]}
        environment["KUBERNETES_SERVICE_HOST"] = LOOPBACK
        environment["KUBERNETES_SERVICE_PORT"] = str(self._plane.port)
        return self.start(self._container["args"], environment)

    def update_volumes(self):
        volumes = {each["name"]: each for each in self._spec["volumes"]}
        for mount in self._container["volumeMounts"]:
            assert "subPath" not in mount, "the kubelet would never update it"
            if source := volumes[mount["name"]].get("configMap"):
                self.mount(mount["mountPath"], self._data("ConfigMap", source["name"]))

    def await_probes(self):
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = self._container[kind]["httpGet"]
            assert probe["port"] == self._port["name"]
            self.process.wait_until(lambda probe=probe: self.status(probe["path"]) == 200)

    def _value(self, variable):
        if "value" in variable:
            return variable["value"]
        reference = variable["valueFrom"]["secretKeyRef"]
        return base64.b64decode(self._data("Secret", reference["name"])[reference["key"]]).decode()

    def _data(self, kind, name):
        return self._plane.get("v1", kind, self._namespace, name).get("data", {})
