"""Counts the instructions that SQLite runs for each page, which no load on the machine changes."""

from sqlalchemy import Engine, event

from tests.support import samples
from tests.support.dashboard import visiting
from tests.support.sample_fleet import PIN_IMAGES, TOUR, scan, workload

PAGES = (
    *(page for page in TOUR if page not in ("/runs/7", "/plans/3")),
    "/findings?q=cart&namespace=shop",
    "/findings?cluster=prod&policy=pin-images&severity=high",
    "/runs?cluster=prod",
    "/health?cluster=prod&status=Current",
)
EARLIER_RUNS = """
WITH RECURSIVE ages(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ages WHERE n < :count)
INSERT INTO runs ({columns}, finished_at)
SELECT {columns}, datetime(finished_at, -(n * 86400 / :count) || ' seconds') || '.000000'
FROM runs, ages WHERE id = 1
"""
THEIR_TALLIES = """
INSERT OR IGNORE INTO tallies SELECT r.id, result, severity, count
FROM runs r, tallies WHERE run_id = 1 AND r.action = 'scan'
"""


def grow(installation, passes):
    objects = workload("cart", "cart:latest", 3) + [samples.pod(f"ok-{n}") for n in range(passes)]
    scan(installation, "prod", objects, PIN_IMAGES)
    scan(installation, "other", objects[:1], PIN_IMAGES)
    names = installation.column("SELECT name FROM pragma_table_info('runs')")
    columns = ", ".join(f'"{each}"' for each in names if each not in ("id", "finished_at"))
    installation.rows(EARLIER_RUNS.format(columns=columns), count=passes)
    installation.rows(THEIR_TALLIES)
    healthy = [samples.config_map(f"ok-{n}") for n in range(passes)]
    scan(installation, "prod", healthy, command="health")


def instructions(installation):
    ticks = []

    def watch(connection, _record):
        connection.set_progress_handler(lambda: ticks.append(None), 1)

    event.listen(Engine, "connect", watch)
    try:
        with visiting(installation) as site:
            site.get("/")
            costs = {}
            for page in PAGES:
                ticks.clear()
                assert site.get(page).status_code == 200
                costs[page] = len(ticks)
    finally:
        event.remove(Engine, "connect", watch)
    return costs


def test_no_page_costs_more_with_more_passes_or_more_runs(local):
    grow(local, 100)
    small = instructions(local)
    grow(local, 1000)
    large = instructions(local)
    assert min(small.values()) > 100
    assert {p: (small[p], large[p]) for p in PAGES if large[p] > 1.1 * small[p]} == {}
