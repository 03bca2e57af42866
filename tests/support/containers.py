"""Runs a container's command and environment as a local process, with no container engine."""

import re
import sys
import tempfile
from pathlib import Path

from scripts.servers.monitoring import Endpoint
from scripts.servers.processes import LOOPBACK, Process

_ENTRY = (sys.executable, "-B", "-P", Path(__file__).with_name("container_entry.py"))


class Container:
    """Only its paths and addresses are changed: into a folder of its own, and onto loopback."""

    def __init__(self, root, port, replacements=None):
        self.root = Path(root)
        self._endpoint = Endpoint()
        self.port = self._endpoint.port
        self.process = None
        (self.root / "tmp").mkdir(parents=True)
        self._replacements = {
            "/etc/backscan": f"{self.root}/etc/backscan",
            "0.0.0.0": LOOPBACK,
            str(port): str(self.port),
        } | (replacements or {})

    def localised(self, text):
        words = "|".join(map(re.escape, self._replacements))
        pattern = rf"(?<!\w)(?:{words})(?!\w)"
        return re.sub(pattern, lambda found: self._replacements[found[0]], text)

    def path(self, inside):
        path = self.root / Path(inside).relative_to("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def mount(self, inside, files):
        """Writes or updates a folder of texts as the kubelet does: by swapping one link."""
        folder = self.path(f"{inside}/..data").parent
        version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
        for name, text in files.items():
            (version / name).write_text(text.replace("/etc/backscan", f"{self.root}/etc/backscan"))
        (folder / "..next").symlink_to(version.name)
        (folder / "..next").replace(folder / "..data")
        linked = {each.name for each in folder.glob("[!.]*")}
        for name in files.keys() - linked:
            (folder / name).symlink_to(f"..data/{name}")
        for name in linked - files.keys():
            (folder / name).unlink()

    def start(self, arguments, environment, program=_ENTRY):
        variables = {name: self.localised(value) for name, value in environment.items()}
        variables |= dict.fromkeys(("HOME", "TMPDIR"), str(self.root / "tmp"))
        command = [*program, *map(self.localised, arguments)]
        log = self.root.with_suffix(".log")
        self.process = Process(command, log, env=variables, cwd=self.root)
        return self.process

    def status(self, path, **headers):
        """None if nothing listens."""
        answer = self._endpoint.get(path, **headers)
        return answer and answer[0]
