"""Starts backscan's processes from one that has done their imports, which saves seconds each."""

import multiprocessing
import os
import subprocess
import sys

from scripts.servers.processes import Process, wait_until

# None of these reads the environment as it is imported.
_PRELOADED = [
    *("alembic.command", "psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"),
    *("celery.apps.worker", "celery.backends.redis", "celery.concurrency.prefork"),
    *("kombu.transport.redis", "kubernetes.client.rest", "kubernetes.config", "uvicorn"),
    *("backscan.api", "backscan.cluster.live.cluster", "backscan_tasks.pipeline.worker_driver"),
    *("backscan_tasks.remediation.planning", "backscan_worker.cli", __name__),
]

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_PRELOADED)


class ForkedCommand(Process):
    """`command` is the arguments of backscan."""

    def _launch(self, command, env, cwd):
        return _Child(command, str(self.log), env, str(cwd))


class _Child:
    """As much of Popen as the tests use."""

    def __init__(self, *arguments):
        self._process = _context.Process(target=_run, args=arguments)
        self._process.start()
        self.pid = self._process.pid
        wait_until(self._has_own_group, "a process to start")

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("backscan", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def _has_own_group(self):
        try:
            return os.getpgid(self.pid) == self.pid
        except ProcessLookupError:
            return True


def _run(arguments, log, environment, folder):
    from backscan_worker.cli import main

    os.setsid()
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["backscan", *arguments]
    main()
