"""The dashboard as a visitor reads it."""

import html
import os
import re
from contextlib import closing, contextmanager
from unittest import mock

from starlette.testclient import TestClient

from backscan_models.db.connection import Database
from backscan_tasks.environment import load_settings
from backscan_worker.dashboard.site import make_site
from scripts.servers.processes import LOOPBACK, free_port


@contextmanager
def visiting(installation, token=""):
    """A client of the site, in this process."""

    def deployment():
        with mock.patch.dict(os.environ, installation.environment):
            return load_settings()

    with closing(Database(installation.database_url)) as database:
        with mock.patch.dict(os.environ, installation.environment):
            site = make_site(database, deployment, token)
        yield TestClient(site, f"http://{LOOPBACK}")


def start_dashboard(installation):
    """The process, and its address."""
    port = free_port()
    process = installation.spawn("dashboard", "--port", port, ready="dashboard ready")
    return process, f"http://{LOOPBACK}:{port}"


def blocks(response, tag):
    """The words in each element of that name, which must not nest."""
    assert response.status_code < 300, response.text
    return [_words(each) for each in re.findall(rf"<{tag}\b.*?</{tag}>", response.text, re.S)]


def words(response):
    return _words(response.text.partition("<main")[2].partition(">")[2])


def links(response):
    return {html.unescape(each) for each in re.findall('href="(/[^"]*)"', response.text)}


def _words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())
