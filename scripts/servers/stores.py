"""Redis and PostgreSQL."""

import itertools
import os
import pwd
import signal
import subprocess

from scripts.servers.processes import LOOPBACK, Process, Server


class RedisServer(Server):
    """Keeps nothing on disk, so it restarts empty."""

    DATABASES = 1024

    def __init__(self, binaries):
        super().__init__(binaries)
        self.url = f"redis://{LOOPBACK}:{self.port}/0"
        self._numbers = itertools.cycle(range(1, self.DATABASES))

    def launch(self):
        command = [
            self.binaries / "redis-server",
            *("--bind", LOOPBACK, "--port", self.port),
            *("--databases", self.DATABASES, "--save", "", "--dir", self.folder),
        ]
        return Process(command, self.folder / "redis.log")

    def is_ready(self):
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            with redis.Redis(LOOPBACK, self.port, retry=Retry(NoBackoff(), 0)) as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def new_database(self):
        """The URL of an empty database."""
        import redis

        url = f"redis://{LOOPBACK}:{self.port}/{next(self._numbers)}"
        with redis.Redis.from_url(url) as client:
            client.flushdb()
        return url


class PostgresServer(Server):
    """`stop` is a crash: committed rows come back through recovery. Root runs it as nobody."""

    def __init__(self, binaries):
        is_root = os.geteuid() == 0
        # Root's own temporary folder may be closed to other users.
        super().__init__(binaries, "/tmp" if is_root else None)
        self.url = self._url("postgres")
        self._data = self.folder / "data"
        self._numbers = itertools.count(1)
        self._options = {"cwd": self.folder, "env": {"LC_ALL": "C", "PATH": os.defpath}}
        if is_root:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def launch(self):
        if not self._data.exists():
            self._initialise()
        command = [
            *(self.binaries / "postgres", "-D", self._data, "-h", LOOPBACK, "-p", self.port),
            *("-c", "unix_socket_directories=", "-c", "fsync=off"),
        ]
        # SIGQUIT, since SIGKILL would leave its shared memory behind.
        log = self.folder / "postgres.log"
        return Process(command, log, last_signal=signal.SIGQUIT, **self._options)

    def _initialise(self):
        command = [
            *(self.binaries / "initdb", "--pgdata", self._data, "--username", "backscan"),
            *("--auth", "trust", "--encoding", "UTF8", "--no-sync"),
        ]
        try:
            done = subprocess.run(command, capture_output=True, text=True, **self._options)
        except PermissionError as error:
            raise RuntimeError(
                f"PostgreSQL cannot run as root, and user nobody cannot reach {self.binaries}"
            ) from error
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stderr}")

    def is_ready(self):
        import psycopg

        try:
            self._execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """The URL of an empty database."""
        name = f"backscan_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _url(self, database):
        return f"postgresql://backscan@{LOOPBACK}:{self.port}/{database}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)
