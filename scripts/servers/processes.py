"""Child processes that cannot outlive their parent, and loopback ports for them."""

import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 120

_reservations = []


def free_port():
    """A port that stays free for this process, even while its server is stopped.

    It is below the range of outgoing connections, and a UDP socket of the same number keeps
    other test processes from choosing it.
    """
    while True:
        address = (LOOPBACK, random.SystemRandom().randrange(12_000, 32_000))
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return address[1]


def wait_until(condition, what, seconds=PATIENCE_SECONDS):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return value


class Process:
    """A program in its own process group, which is signalled if this process dies in any way."""

    def __init__(self, command, log, *, last_signal=signal.SIGKILL, **popen_options):
        self.name = Path(command[0]).name
        self.log = Path(log)
        self.log.touch()
        self.popen = self._launch([str(word) for word in command], **popen_options)
        # Its input ends when this process does. Unlike a parent-death signal, that holds
        # whichever thread starts the program.
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -{int(last_signal)} -{self.popen.pid} 2>/dev/null"],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def _launch(self, command, **options):
        with self.log.open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen(command, start_new_session=True, **streams, **options)

    @property
    def pid(self):
        return self.popen.pid

    def wait_until(self, condition):
        def is_ready():
            if self.popen.poll() is not None:
                tail = self.log.read_text(errors="replace")[-4000:]
                raise RuntimeError(f"{self.name} exited with {self.popen.returncode}:\n{tail}")
            return condition()

        wait_until(is_ready, f"{self.name} (see {self.log})")

    def stop(self):
        if self._watchdog.returncode is None:
            self._watchdog.communicate(b"\n")
            self.popen.wait()


class Server:
    """Keeps its port and folder over `stop` and `start`. `close`, or leaving `with`, ends both."""

    def __init__(self, binaries, parent_folder=None):
        self.binaries = Path(binaries)
        self.port = free_port()
        prefix = f"backscan-{type(self).__name__.lower()}-"
        self.folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent_folder))
        self.process = None

    def launch(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    def start(self):
        if self.process is None:
            self.process = self.launch()
            self.process.wait_until(self.is_ready)
        return self

    def stop(self):
        if self.process is not None:
            self.process.stop()
            self.process = None

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()
