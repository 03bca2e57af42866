"""Reads a process's probes, metrics and log as a monitoring system would."""

import json

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from scripts.servers.processes import LOOPBACK, free_port, wait_until


class Endpoint:
    def __init__(self):
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"

    def get(self, path, **headers):
        """The status and the text, or None if nothing listens."""
        try:
            answer = urllib3.request(
                "GET", f"http://{self.address}{path}", headers=headers, retries=False, timeout=60
            )
        except urllib3.exceptions.HTTPError:
            return None
        return answer.status, answer.data.decode()

    def wait_for(self, path, answer):
        wait_until(lambda: self.get(path) == answer, f"{path} to give {answer}")

    def metrics(self):
        status, text = self.get("/metrics")
        assert status == 200
        return metric_values(text)


def metric_values(text):
    """Values by name without its prefix, followed by the labels' values in their names' order."""
    return {
        (each.name.removeprefix("backscan_"), *(each.labels[key] for key in sorted(each.labels))): (
            each.value
        )
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


def events(log, name):
    """Fails if any whole line is not JSON."""
    lines = [json.loads(line) for line in log.rpartition("\n")[0].splitlines()]
    return [each for each in lines if each["event"] == name]
