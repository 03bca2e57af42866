"""What the tests of the live cluster client share."""

import json
import subprocess

from backscan.cluster.live.calls import TimeLimits

BRISK = TimeLimits(first_pause=0.001, unreachable=0.5)
CANARY = "canary-7f3a"
EXEC_API = "client.authentication.k8s.io/v1"


def user_of_kubectl(binaries, kubeconfig):
    """Who the server takes kubectl for, or None if kubectl fails."""
    command = [binaries / "kubectl", f"--kubeconfig={kubeconfig}", "auth", "whoami", "-o", "json"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    return None if done.returncode else json.loads(done.stdout)["status"]["userInfo"]["username"]


def with_cluster(kubeconfig, folder, settings):
    """A copy of a JSON kubeconfig, with those settings in its cluster."""
    config = json.loads(kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= settings
    (folder / "config").write_text(json.dumps(config))
    return folder / "config"


def user_of(cluster):
    """Who the server takes the client for."""
    review = cluster.review("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return review["status"]["userInfo"]["username"]


def plugin(script, **fields):
    command = {"command": "sh", "args": ["-c", script], "interactiveMode": "IfAvailable"}
    return {"exec": {"apiVersion": EXEC_API} | command | fields}


def printing(before="", **status):
    """A plugin that runs the commands in `before`, and prints that status."""
    document = {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status}
    return plugin(f"{before}\nprintf %s '{json.dumps(document)}'")
