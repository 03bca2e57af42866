"""backscan as a user has it: a folder, settings, a database, commands and processes."""

import contextlib
import gc
import io
import json
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import sqlalchemy
import yaml

from backscan_worker import cli
from scripts.servers.forking import ForkedCommand
from scripts.servers.processes import Process, wait_until

COMMAND = (sys.executable, "-m", "backscan_worker")
LONG_AGO = "2020-01-01 00:00:00.000000"


def sqlite_url(folder):
    return f"sqlite:///{folder / 'backscan.db'}"


def days_ago(days):
    """As a value for a query, in a form that both databases take."""
    return f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%d %H:%M:%S.%f}"


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


class Installation:
    """The folder `policies` is the configured one. Close it, or use it in `with`."""

    # The tests turn it on. A benchmark must pay for imports as a user does.
    forks = False

    def __init__(self, folder, database_url="", broker_url=""):
        self.folder = Path(folder)
        self.database_url = database_url or sqlite_url(self.folder)
        self.environment = {
            "BACKSCAN_DATABASE_URL": self.database_url,
            "BACKSCAN_BROKER_URL": broker_url,
        }
        self.processes = []
        self._settings = {}
        self._engine = sqlalchemy.create_engine(self.database_url, poolclass=sqlalchemy.NullPool)
        self._client = None

    def write(self, name, *documents):
        """Saves mappings, or YAML texts, as one file. Nobody can read it half-written."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        texts = [e if isinstance(e, str) else yaml.safe_dump(e, sort_keys=False) for e in documents]
        draft = self.folder / ".draft"
        draft.write_text("\n---\n".join(texts))
        return draft.replace(path)

    def configure(self, kubeconfig=None, **settings):
        """Adds to the settings file. A `kubeconfig` becomes the only cluster, named prod."""
        if kubeconfig:
            settings["clusters"] = [{"name": "prod", "kubeconfig": str(kubeconfig)}]
        (self.folder / "policies").mkdir(exist_ok=True)
        defaults = {"policies": ["policies"], "steady_seconds": 0, "refresh_seconds": 0}
        self._settings = defaults | self._settings | settings
        self.environment["BACKSCAN_CONFIG"] = str(self.write("backscan.yaml", self._settings))

    def run(self, *arguments, stdin=""):
        """Runs a command in this process, which saves a second of start-up."""
        streams = [io.TextIOWrapper(io.BytesIO(each)) for each in (stdin.encode(), b"", b"")]
        with (
            mock.patch.dict(os.environ, self.environment),
            mock.patch.multiple(sys, stdin=streams[0], stdout=streams[1], stderr=streams[2]),
            contextlib.chdir(self.folder),
        ):
            try:
                cli.run([str(each) for each in arguments])
            except SystemExit as ending:
                status = int(ending.code or 0)
        # Closes the command's database connections, as its exit would.
        gc.collect(1)
        for stream in streams[1:]:
            stream.flush()
        return Done(status, *(stream.buffer.getvalue().decode() for stream in streams[1:]))

    def run_on(self, objects, policies, *arguments, command="scan"):
        """Runs a command on files of those objects and policies. No policies means the stored."""
        paths = [self.write("policies.yaml", *policies)] if policies else []
        dump = self.write("objects.yaml", {"apiVersion": "v1", "kind": "List", "items": objects})
        return self.run(command, *paths, "-r", dump, *arguments)

    def stored_policy(self, name):
        return yaml.safe_load(self.run("policy", "get", name, "-o", "yaml").stdout)

    def spawn(self, *arguments, ready=""):
        """Starts a command as a process, and waits for `ready` to appear in its log."""
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        options = {"env": os.environ | self.environment, "cwd": self.folder}
        kind, program = (ForkedCommand, ()) if self.forks else (Process, COMMAND)
        process = kind([*program, *arguments], log, **options)
        self.processes.append(process)
        if ready:
            process.wait_until(lambda: ready in log.read_text())
        return process

    def start_worker(self, concurrency=1):
        return self.spawn("worker", "--concurrency", concurrency, ready="worker ready")

    def start_scheduler(self):
        return self.spawn("scheduler", ready="scheduler ready")

    def send(self, task, task_id=None, **arguments):
        """From a plain Celery client that knows nothing of backscan."""
        from celery import Celery

        url = self.environment["BACKSCAN_BROKER_URL"]
        self._client = self._client or Celery(broker=url, backend=url, set_as_current=False)
        return self._client.send_task(task, kwargs=arguments, task_id=task_id)

    def call(self, task, **arguments):
        """Sends a task and returns its run, once that has ended."""
        return self.await_run(self.send(task, **arguments).get(timeout=120))

    def await_run(self, run_id):
        query = "SELECT * FROM v_runs WHERE id = :id AND status <> 'running'"
        return self.await_rows(query, id=run_id)[0]

    def await_rows(self, query, **values):
        try:
            return wait_until(lambda: self.rows(query, **values), query)
        except TimeoutError as error:
            error.add_note(self.logs()[-4000:])
            raise

    def await_log(self, text):
        wait_until(lambda: text in self.logs(), f"{text!r} in the logs")

    def rows(self, query, **values):
        with self._engine.begin() as connection:
            result = connection.execute(sqlalchemy.text(query), values)
            return result.all() if result.returns_rows else []

    def column(self, query, **values):
        return [row[0] for row in self.rows(query, **values)]

    def gaps(self, run_id):
        return self.column("SELECT message FROM v_gaps WHERE run = :id", id=run_id)

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)

    def close(self):
        for process in self.processes:
            process.stop()
        if self._client:
            self._client.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
