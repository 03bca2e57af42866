"""A script between the client library and a credential plugin, like the `timeout` command.

The library would wait for ever, hand over our standard input, and hide a login prompt whenever
our standard output is redirected.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys

TIMED_OUT = 124
NOT_RUN = 127


def launch(command: list[str], seconds: float, has_screen: bool, is_interactive: bool) -> int:
    request = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
    request["spec"]["interactive"] = is_interactive
    screen = None
    with contextlib.suppress(OSError):
        screen = os.open("/dev/tty", os.O_WRONLY) if has_screen else None
    try:
        plugin = subprocess.Popen(
            command,
            env=os.environ | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if is_interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=screen or subprocess.PIPE,
            # Only in our own session can it use the terminal.
            start_new_session=not screen,
        )
    except OSError as error:
        print(error.strerror, file=sys.stderr)
        return NOT_RUN
    try:
        output, complaint = plugin.communicate(timeout=seconds)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        # Plugins are often wrapper scripts, so the whole group must go.
        with contextlib.suppress(ProcessLookupError):
            (os.kill if screen else os.killpg)(plugin.pid, signal.SIGKILL)
        return TIMED_OUT
    sys.stdout.buffer.write(output)
    sys.stderr.write((complaint or b"").decode(errors="replace"))
    return plugin.returncode


if __name__ == "__main__":
    sys.exit(launch(sys.argv[2:], *json.loads(sys.argv[1])))
