"""A scheduler's and a worker's parts in this process, so that a test can put steps in any order."""

import uuid
from contextlib import closing, contextmanager

from backscan.cluster.live import watching
from backscan_models.tables import Action
from backscan_tasks.environment import load_settings, open_database
from backscan_tasks.pipeline.leased_steps import LeasedSteps
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.steps import StepName
from backscan_tasks.triggers.catch_up import ClusterFollower
from backscan_tasks.triggers.requests import RunRequest, open_requested


class NoBroker:
    def wake_workers(self, work_ids):
        pass


class ByHand:
    def __init__(self, site):
        self.site = site
        self.runtime = Runtime(open_database(), NoBroker(), load_settings)
        self.follower = ClusterFollower(self.runtime, "prod")

    def open_scan(self, action=Action.SCAN):
        return open_requested(self.runtime, uuid.uuid4().hex, RunRequest(action))[0]

    def perform(self, run_id, *names):
        """All of the run's steps, or as many as there are of those names."""
        with closing(LeasedSteps(self.runtime, run_id)) as steps:
            while steps.perform_next(names or tuple(StepName)):
                pass
        return run_id

    def scan(self):
        return self.perform(self.open_scan())

    def catch_up(self):
        """The id of its run, which has then ended, or 0."""
        run_id = self.follower.catch_up()
        return run_id and self.perform(run_id)

    def plan_triggered(self):
        """A catch-up, with every run that it opens."""
        self.follower.catch_up()
        running = self.site.column("SELECT id FROM runs WHERE status = 'running' ORDER BY id")
        return [self.perform(each) for each in running]

    def failing(self):
        return sorted(self.site.column("SELECT name FROM v_results WHERE result = 'fail'"))

    def state(self):
        return self.site.rows("SELECT * FROM v_clusters")[0]


@contextmanager
def by_hand(site, kubeconfig, monkeypatch, **settings):
    site.configure(kubeconfig, refresh_seconds=0.001, **settings)
    for name, value in site.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(watching, "WATCH_SECONDS", 1)
    hand = ByHand(site)
    with closing(hand.follower), closing(hand.runtime.database):
        yield hand
