"""`make playground`, used as its welcome says."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import urllib3

from scripts.servers.paths import REPOSITORY
from scripts.servers.processes import PATIENCE_SECONDS, Process, wait_until


def shell(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def living_processes():
    """Each one's parent, by its id."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = (line.split() for line in listing.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid, parents):
    children = {each for each, parent in parents.items() if parent == pid}
    return children.union(*(descendants(each, parents) for each in children))


def test_it_scans_on_request_serves_the_dashboard_and_leaves_nothing(binaries, tmp_path, request):
    command = [sys.executable, "-m", "scripts.playground"]
    playground = Process(command, tmp_path / "playground.log", cwd=REPOSITORY)
    request.addfinalizer(playground.stop)
    playground.wait_until(lambda: "Ctrl-C" in playground.log.read_text())
    welcome = playground.log.read_text()
    call, source = re.findall(r"^  (.+)$", welcome, re.MULTILINE)[-2:]

    def answer_to(query):
        ask = f'{source} && psql -At "$BACKSCAN_DATABASE_URL" -c "{query}"'
        return wait_until(lambda: shell(ask, tmp_path), query)

    shell(call, tmp_path)
    requested = "SELECT status FROM runs WHERE trigger = 'task' AND status <> 'running'"
    assert answer_to(requested) == "complete\n"
    shell(re.search(r"^  (.+ run intruder .+)$", welcome, re.MULTILINE)[1], tmp_path)
    assert answer_to("SELECT DISTINCT kind FROM v_findings WHERE name = 'intruder'") == "Pod\n"
    answer_to("SELECT cluster FROM v_clusters WHERE refreshed_at IS NOT NULL")
    reports = f"{source} && kubectl get polr -A"
    wait_until(lambda: "node-agent" in shell(reports, tmp_path), "published reports")
    page = urllib3.request("GET", re.search(r"http://\S+", welcome)[0], timeout=60)
    assert page.status == 200
    assert "playground" in page.data.decode()
    assert "Caught up with changes" in page.data.decode()

    playground.wait_until(lambda: "backscan on playground: " in playground.log.read_text())
    guarded, token = re.search(r"(http://\S+); .* token is (\w+)", welcome).groups()
    bearer = {"Authorization": f"Bearer {token}"}
    ours = urllib3.request("GET", f"{guarded}/findings?state=waiting", headers=bearer).data.decode()
    assert ("shop/cart" in ours, "shop/search" in ours) == (True, False)

    started = descendants(playground.pid, living_processes())
    playground.popen.send_signal(signal.SIGINT)
    assert playground.popen.wait(PATIENCE_SECONDS) == 0
    assert len(started) >= 8
    wait_until(lambda: not started & living_processes().keys(), "every process to end")
    assert not Path(source.removeprefix(". ")).parent.exists()
