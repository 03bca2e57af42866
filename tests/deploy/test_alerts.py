"""The alerts, evaluated by a real Prometheus that scrapes a real worker."""

import json

from scripts.servers.control_plane import rule
from scripts.servers.monitoring import Endpoint
from scripts.servers.processes import Process
from tests.support.chart import CHART
from tests.support.samples import require_label


class Prometheus:
    def __init__(self, binaries, fleet, target):
        self._endpoint = Endpoint()
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "200ms"},
            "rule_files": [str(CHART / "files/alerts.yaml")],
            "scrape_configs": [{"job_name": "backscan", "static_configs": [{"targets": [target]}]}],
        }
        command = [
            binaries / "prometheus",
            f"--config.file={fleet.write('prometheus.yaml', settings)}",
            f"--storage.tsdb.path={fleet.folder / 'prometheus'}",
            f"--web.listen-address={self._endpoint.address}",
        ]
        self.process = Process(command, fleet.folder / "prometheus.log")

    def await_alerts(self, *expected):
        """Each is a name and a cluster. Pending ones count: they fire after 15 minutes."""

        def are_as_expected():
            status, text = self._endpoint.get("/api/v1/alerts") or (None, "")
            if status != 200:
                return False
            labels = [each["labels"] for each in json.loads(text)["data"]["alerts"]]
            return sorted((e["alertname"], e.get("cluster", "")) for e in labels) == sorted(
                expected
            )

        self.process.wait_until(are_as_expected)


def test_alerts_follow_the_state_of_scans(binaries, fleet, control_plane):
    endpoint = Endpoint()
    account = control_plane.account(rule("get list", "namespaces"))
    fleet.configure(account.kubeconfig, schedule="@yearly")
    fleet.write("policies/team.yaml", require_label())
    prometheus = Prometheus(binaries, fleet, endpoint.address)
    fleet.processes.append(prometheus.process)
    prometheus.await_alerts(("BackscanMetricsAbsent", ""))

    fleet.spawn("worker", "--concurrency", 1, "--listen", endpoint.address, ready="worker ready")
    prometheus.await_alerts(("BackscanScanStale", "prod"), ("BackscanScanIncomplete", "prod"))

    account.grant(rule("get list", "namespaces pods"))
    assert fleet.call("backscan.scan").status == "complete"
    prometheus.await_alerts()

    account.grant(rule("get list", "namespaces"))
    assert fleet.call("backscan.scan").status != "complete"
    prometheus.await_alerts(("BackscanScanIncomplete", "prod"))
