"""The `backscan` command, seeing what it would in a container whose root is the current folder."""

import errno
import os
import sys
from pathlib import Path

from backscan.cluster.live import kubeconfig
from backscan_worker.cli import main

WRITABLE = (os.environ["TMPDIR"], "/dev/")


def refuse_writes(event, arguments):
    is_write = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    path = arguments[0] if is_write else None
    if isinstance(path, str | Path) and not str(path).startswith(WRITABLE):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))


kubeconfig.SERVICE_ACCOUNT = Path.cwd() / kubeconfig.SERVICE_ACCOUNT.relative_to("/")
sys.addaudithook(refuse_writes)
main()
