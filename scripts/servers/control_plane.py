"""etcd and kube-apiserver, with no controllers and no nodes."""

import json
import secrets

import urllib3

from scripts.servers.admin import Admin, ApiError
from scripts.servers.certificates import Authority, private_key_pem
from scripts.servers.processes import LOOPBACK, Process, Server, free_port, wait_until

RBAC = "rbac.authorization.k8s.io"


def rule(verbs, resources="*", groups="*"):
    """An RBAC rule from space-separated words: `rule("get list", "pods namespaces")`."""
    return {"verbs": verbs.split(), "resources": resources.split(), "apiGroups": groups.split(" ")}


class ControlPlane(Server, Admin):
    """`stop` acts on the API server alone: etcd and the objects stay."""

    def __init__(self, binaries, *, flags=()):
        Server.__init__(self, binaries)
        self.authority = self.folder / "apiserver.crt"
        self.serving_key = self.folder / "apiserver.key"
        url = f"https://{LOOPBACK}:{self.port}"
        Admin.__init__(self, url, secrets.token_hex(), self.authority)
        self.kubeconfig = self.write_kubeconfig({"token": self.token})
        self.client_authority = Authority()
        self._flags = flags
        self._etcd = None
        self._etcd_url = f"http://{LOOPBACK}:{free_port()}"
        (self.folder / "clients.crt").write_bytes(self.client_authority.pem)
        (self.folder / "accounts.key").write_bytes(private_key_pem())
        (self.folder / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")

    def write_kubeconfig(self, user, *, server=None, context="test"):
        """A new kubeconfig file with that `user` entry."""
        cluster = {"server": server or self.url, "certificate-authority": str(self.authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "contexts": [{"name": context, "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        }
        path = self.folder / f"{secrets.token_hex(4)}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def new_namespace(self, labels=None):
        metadata = {"name": f"test-{secrets.token_hex(4)}", "labels": labels or {}}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        return metadata["name"]

    def account(self, *rules, namespace=""):
        """A new account with those RBAC rules, everywhere or in one namespace."""
        return Account(self, rules, namespace)

    def allows(self, user, **attributes):
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.request("POST", path, review)["status"]["allowed"]

    def issue_token(self, namespace, service_account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return self.request("POST", path, {"spec": {"expirationSeconds": 86_400}})["status"][
            "token"
        ]

    def launch(self):
        self._etcd = self._etcd or self._launch_etcd()
        key = self.folder / "accounts.key"
        command = [
            self.binaries / "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--cert-dir={self.folder}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://localhost",
            f"--token-auth-file={self.folder / 'tokens'}",
            f"--client-ca-file={self.folder / 'clients.crt'}",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount",
            "--allow-privileged",
            *self._flags,
        ]
        return Process(command, self.folder / "apiserver.log")

    def _launch_etcd(self):
        peer_url = f"http://{LOOPBACK}:{free_port()}"
        command = [
            self.binaries / "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        ]
        etcd = Process(command, self.folder / "etcd.log")
        etcd.wait_until(lambda: b"ready to serve client requests" in etcd.log.read_bytes())
        return etcd

    def is_ready(self):
        try:
            self.request("GET", "/readyz")
            self.request("GET", "/api/v1/namespaces/kube-system")
            self.request("GET", "/api/v1/namespaces/default")
        except (ApiError, urllib3.exceptions.HTTPError):
            return False
        return True

    def close(self):
        self.stop()
        if self._etcd is not None:
            self._etcd.stop()
        super().close()


class Account:
    """A service account, with its `token` and `kubeconfig`."""

    def __init__(self, control_plane, rules, namespace):
        self.name = f"account-{secrets.token_hex(4)}"
        self.user = f"system:serviceaccount:default:{self.name}"
        self._plane = control_plane
        self._namespace = namespace
        self._role_kind = "Role" if namespace else "ClusterRole"
        metadata = {"name": self.name}
        control_plane.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        self._apply(
            f"{self._role_kind}Binding",
            roleRef={"apiGroup": RBAC, "kind": self._role_kind, "name": self.name},
            subjects=[{"kind": "ServiceAccount", "namespace": "default", "name": self.name}],
        )
        self.grant(*rules)
        self.token = control_plane.issue_token("default", self.name)
        self.kubeconfig = control_plane.write_kubeconfig({"token": self.token})

    def grant(self, *rules):
        """Replaces the account's rules. They are in force by the time this returns."""
        # The authorizer's cache lags, and a verb of no meaning shows when it has caught up.
        marker = secrets.token_hex(4)
        self._apply(self._role_kind, rules=[*rules, rule(marker, "markers")])
        attributes = {"verb": marker, "resource": "markers", "namespace": self._namespace}
        wait_until(lambda: self._plane.allows(self.user, **attributes), "new RBAC rules")

    def _apply(self, kind, **fields):
        metadata = {"name": self.name, "namespace": self._namespace}
        self._plane.apply({"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata} | fields)
