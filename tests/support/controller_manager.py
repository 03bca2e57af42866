"""kube-controller-manager, for tests of what Deployments and ReplicaSets make of a change."""

from scripts.servers.processes import Process, Server


class ControllerManager(Server):
    """It acts on every namespace, so give it a control plane that other tests do not share."""

    def __init__(self, control_plane):
        super().__init__(control_plane.binaries)
        self._kubeconfig = control_plane.kubeconfig

    def launch(self):
        command = [
            self.binaries / "kube-controller-manager",
            f"--kubeconfig={self._kubeconfig}",
            "--controllers=deployment,replicaset",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        return Process(command, self.folder / "controllers.log")

    def is_ready(self):
        return b"Starting controller" in self.process.log.read_bytes()
