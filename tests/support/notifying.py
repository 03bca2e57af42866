"""A receiver on loopback, and a worker's part in telling it."""

import os
from contextlib import closing, contextmanager
from unittest import mock

from backscan_models.db.connection import Database
from backscan_tasks.delivery.notifier import Notifier
from backscan_tasks.environment import load_settings
from scripts.servers.receiver import Receiving
from scripts.servers.services import serving


class Listener:
    def __init__(self, site, server):
        self.site, self.server = site, server

    def hook(self, name="platform", **filters):
        return {"name": name, "webhook": f"{self.server.url}/{name}", **filters}

    def deliver(self):
        """The requests that one turn of a new worker makes."""
        with (
            mock.patch.dict(os.environ, self.site.environment),
            closing(Database(self.site.database_url)) as database,
        ):
            notifier = Notifier(database, load_settings)
            notifier.tick()
            notifier.join()
        requests, self.server.requests = self.server.requests, []
        return requests

    def messages(self):
        return [each.json for each in self.deliver()]

    def news(self):
        """For each message, the names of the workloads in its `new` and in its `resolved`."""
        return [(names(each["new"]), names(each["resolved"])) for each in self.messages()]


def names(entries):
    return [each["workload"]["name"] for each in entries]


@contextmanager
def listening(site):
    with serving(Receiving) as server:
        listener = Listener(site, server)
        site.configure(clusters=[{"name": "prod"}], notify=[listener.hook()])
        yield listener
