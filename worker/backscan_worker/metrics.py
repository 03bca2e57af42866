"""The whole fleet's Prometheus metrics, read from the database and Redis at each scrape."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import timedelta

import structlog
from prometheus_client.core import GaugeMetricFamily, Metric

from backscan.errors import safe_description
from backscan_models.db.connection import Session
from backscan_models.queries import monitoring, outbox
from backscan_models.queries.freshness import ClusterState, cluster_states
from backscan_models.queries.publishing import backlogs
from backscan_models.queries.workloads import open_by_policy_and_owner
from backscan_models.tables import Readiness, RunStatus, now
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.settings import Settings

MOST_PROBLEM_SERIES = 1000

_OTHERS = ("(others)", "(others)")
_RECENT = timedelta(hours=24)

# The labels' values, and then the number.
_Sample = Sequence[str | float]

log = structlog.get_logger()


class FleetMetrics:
    """A number that cannot be read is left out, and a cluster of which nothing is known counts
    as stale and incomplete."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        configured = [each.name for each in self._runtime.settings().clusters]
        stored = _attempt("database", lambda: self._from_database(configured))
        queued = _attempt("broker", self._from_broker)
        sources = [("database", bool(stored)), ("broker", bool(queued))]
        yield _gauge("source_up", "Whether this scrape could read it.", ["source"], sources)
        yield from stored or _warnings(dict.fromkeys(configured))
        yield from queued

    def _from_database(self, configured: list[str]) -> Iterator[Metric]:
        with self._runtime.database.reading() as session:
            states: dict[str, ClusterState | None] = dict.fromkeys(configured)
            states |= {each.cluster: each for each in cluster_states(session) if each.live}
            yield from _warnings(states)
            yield _last_complete_scans(states)
            if self._runtime.settings().refresh_seconds:
                yield from _refreshes({name: states[name] for name in configured})
            yield from _runs(session, states)
            yield from _findings(session)
            yield from _publishing(session, self._runtime.settings())
            yield _problems(session, states)
            yield from _backlogs(session, [each.name for each in self._runtime.settings().notify])

    def _from_broker(self) -> Iterator[Metric]:
        depth = self._runtime.broker.depth()
        yield _gauge("queue_depth", "Messages that wait in Redis.", [], [(depth,)])


def _attempt(source: str, read: Callable[[], Iterable[Metric]]) -> list[Metric]:
    try:
        return list(read())
    except Exception as error:
        log.error("metrics not read", source=source, reason=safe_description(error))
        return []


def _warnings(states: dict[str, ClusterState | None]) -> Iterator[Metric]:
    yield _gauge(
        "cluster_stale",
        "1 if a scan is overdue, or there has been none.",
        ["cluster"],
        [(name, not (s and s.last_run) or s.is_stale) for name, s in states.items()],
    )
    yield _gauge(
        "cluster_incomplete",
        "1 unless the last scan of every policy was complete.",
        ["cluster"],
        [(name, not s or s.status != RunStatus.COMPLETE) for name, s in states.items()],
    )


def _last_complete_scans(states: dict[str, ClusterState | None]) -> Metric:
    moments = {name: state and state.complete_at for name, state in states.items()}
    return _gauge(
        "cluster_last_complete_scan_timestamp_seconds",
        "The oldest of the policies' last complete scans; 0 if one has had none.",
        ["cluster"],
        [(name, moment.timestamp() if moment else 0) for name, moment in moments.items()],
    )


def _refreshes(states: dict[str, ClusterState | None]) -> Iterator[Metric]:
    moments = {name: state and state.refreshed_at for name, state in states.items()}
    yield _gauge(
        "cluster_last_refresh_timestamp_seconds",
        "Every change before this time is in the results; 0 if no catch-up has worked.",
        ["cluster"],
        [(name, moment.timestamp() if moment else 0) for name, moment in moments.items()],
    )
    yield _gauge(
        "cluster_refresh_failing",
        "1 if the last catch-up could not follow some changes.",
        ["cluster"],
        [(name, bool(state and state.refresh_problem)) for name, state in states.items()],
    )


def _runs(session: Session, clusters: Iterable[str]) -> Iterator[Metric]:
    moment, running_since = now(), monitoring.running_since(session)
    yield _gauge(
        "runs",
        "Runs that are running, or ended in the last 24 hours.",
        ["cluster", "action", "status"],
        monitoring.run_counts(session, moment - _RECENT),
    )
    yield _gauge(
        "last_run_duration_seconds",
        "How long the latest ended run took.",
        ["cluster", "action"],
        [
            (name, run.action, ((run.finished_at or moment) - run.started_at).total_seconds())
            for name, run in monitoring.last_ended_runs(session)
        ],
    )
    yield _gauge(
        "oldest_running_run_seconds",
        "The age of the oldest running run; 0 if none is running.",
        ["cluster"],
        [(name, (moment - running_since.get(name, moment)).total_seconds()) for name in clusters],
    )
    steps = monitoring.open_steps(session).items()
    yield _gauge("owed_steps", "Steps that workers have yet to finish.", ["state"], steps)


def _findings(session: Session) -> Iterator[Metric]:
    yield _gauge(
        "results",
        "Current results, as counted at the end of the last run.",
        ["cluster", "result", "severity"],
        [(name, t.result, t.severity, t.count) for name, t in monitoring.latest_tallies(session)],
    )
    yield _gauge(
        "changes",
        "Objects with a change in this status, in plans of the last 24 hours.",
        ["cluster", "status"],
        monitoring.change_counts(session, now() - _RECENT),
    )
    states = monitoring.policy_states(session)
    not_run = states[Readiness.NOT_RUN]
    not_ready = states.total() - states[Readiness.READY] - not_run
    ignored = len(monitoring.ignored_exceptions(session))
    yield _gauge("policies", "Stored policies.", [], [(states.total(),)])
    yield _gauge("policies_not_ready", "Stored policies that are not ready.", [], [(not_ready,)])
    yield _gauge("policies_not_run", "Stored policies that no schedule runs.", [], [(not_run,)])
    yield _gauge("exceptions_ignored", "Stored exceptions that do not count.", [], [(ignored,)])


def _problems(session: Session, clusters: Collection[str]) -> Metric:
    """Owners are text from a cluster, so there could be any number of them."""
    names = {id: name for name, id in outbox.cluster_ids(session, clusters).items()}
    largest_first = sorted(
        open_by_policy_and_owner(session, names).items(), key=lambda e: (-e[1], e)
    )
    series = Counter[tuple[str, ...]]()
    for place, ((id, *labels), count) in enumerate(largest_first):
        series[names[id], *(labels if place < MOST_PROBLEM_SERIES else _OTHERS)] += count
    samples: list[_Sample] = [(*labels, count) for labels, count in series.items()]
    meaning = "Workloads that break a rule, once for each rule."
    return _gauge("open_problems", meaning, ["cluster", "policy", "owner"], samples)


def _backlogs(session: Session, receivers: Sequence[str]) -> Iterator[Metric]:
    moment, waiting = now(), outbox.backlogs(session) if receivers else {}
    backlogs = {name: waiting.get(name, outbox.Backlog(0, moment, "")) for name in receivers}
    yield _gauge(
        "notify_backlog",
        "Messages that a receiver has yet to take.",
        ["receiver"],
        [(name, each.messages) for name, each in backlogs.items()],
    )
    yield _gauge(
        "notify_backlog_seconds",
        "The age of the oldest of them; 0 if there is none.",
        ["receiver"],
        [(name, (moment - each.since).total_seconds()) for name, each in backlogs.items()],
    )


def _publishing(session: Session, settings: Settings) -> Iterator[Metric]:
    known = backlogs(session)
    asked = {each.name: known.get(each.name) for each in settings.clusters if each.report_format}
    yield _gauge(
        "publishing_incomplete",
        "1 if some reports cannot be published, or no worker is publishing them.",
        ["cluster"],
        [(n, not (b and b.is_reconciled) or bool(b.gap) or b.is_stalled) for n, b in asked.items()],
    )
    pending = [(name, backlog.pending) for name, backlog in asked.items() if backlog]
    yield _gauge(
        "reports_pending", "Objects whose reports wait to be written.", ["cluster"], pending
    )


def _gauge(name: str, meaning: str, labels: list[str], samples: Iterable[_Sample]) -> Metric:
    family = GaugeMetricFamily(f"backscan_{name}", meaning, labels=labels)
    for *values, number in samples:
        family.add_metric([str(each) for each in values], float(number))
    return family
