"""Takes runs through their steps in a worker process.

Each run has a thread of its own, which takes the run's waiting steps from the database. So a
cluster that is slow to answer holds up its own run and no other. A message only wakes that
thread, and a sweep wakes it when no message comes.
"""

import threading
import time
from collections.abc import Iterable

import structlog

from backscan.errors import safe_description
from backscan_models.runs import leases
from backscan_models.tables import Work
from backscan_tasks.pipeline.leased_steps import LeasedSteps
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.steps import StepName
from backscan_tasks.runs.lifecycle import LOCAL_STEP, fail_abandoned_commands

SWEEP_SECONDS = 2

_MOST_RUNS = 256
# Memory follows the runs that are getting on. One that has written nothing for a while is waiting
# for its cluster, and does not count.
_MOST_ACTIVE_RUNS = 4
_QUIET_SECONDS = 1.5
# A thread waits this long for the run's next step, and keeps its connection and its look-ups.
_LINGER_SECONDS = 3

log = structlog.get_logger()


class _RunThread:
    def __init__(self, steps: LeasedSteps) -> None:
        self.steps = steps
        self.woken = threading.Event()
        self.admitted_at: float | None = None

    @property
    def is_active(self) -> bool:
        if self.admitted_at is None:
            return False
        since_admission = time.monotonic() - self.admitted_at
        return min(since_admission, self.steps.seconds_since_write) < _QUIET_SECONDS


class WorkerDriver:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._runs: dict[int, _RunThread] = {}
        self._threads: list[threading.Thread] = []
        self._is_stopping = False

    def wake(self, *, work_id: int = 0, run_id: int = 0) -> None:
        """Does nothing if that step, or each step of that run, is done or taken."""
        with self._runtime.database.reading() as session:
            waiting = leases.unattended(session, work_id=work_id, run_id=run_id)
        self._take_up(each for each in waiting if each.step != LOCAL_STEP)

    def sweep(self) -> None:
        fail_abandoned_commands(self._runtime.database)
        self.wake()

    def drain(self) -> None:
        """Finishes the steps that have begun, and begins no more."""
        with self._lock:
            self._is_stopping = True
            for each in self._runs.values():
                each.woken.set()
        for thread in self._threads:
            thread.join()

    def _take_up(self, waiting: Iterable[Work]) -> None:
        for work in waiting:
            if work.holder:
                with self._runtime.database.writing() as session:
                    leases.revoke(session, work)
            with self._lock:
                if work.holder == leases.this_process():
                    # Its thread is stuck in that step, and can write nothing more.
                    self._runs.pop(work.run_id, None)
                if running := self._runs.get(work.run_id):
                    running.woken.set()
                elif len(self._runs) < _MOST_RUNS and not self._is_stopping:
                    self._start(work.run_id)

    def _start(self, run_id: int) -> None:
        running = self._runs[run_id] = _RunThread(LeasedSteps(self._runtime, run_id))
        thread = threading.Thread(target=self._serve, args=(run_id, running), name=f"run {run_id}")
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _serve(self, run_id: int, running: _RunThread) -> None:
        steps = running.steps
        try:
            # A survey holds next to nothing, and it is where a silent cluster shows.
            steps.perform_next([StepName.SURVEY])
            while not (steps.has_ended or self._is_stopping or self._admits(running)):
                time.sleep(0.05)
            while self._runs.get(run_id) is running and not (steps.has_ended or self._is_stopping):
                running.woken.clear()
                if not steps.perform_next() and not running.woken.wait(_LINGER_SECONDS):
                    break
        except Exception as error:
            log.warning("steps left for later", run=run_id, reason=safe_description(error))
        finally:
            with self._lock:
                if self._runs.get(run_id) is running:
                    del self._runs[run_id]
            steps.close()

    def _admits(self, running: _RunThread) -> bool:
        with self._lock:
            if sum(each.is_active for each in self._runs.values()) < _MOST_ACTIVE_RUNS:
                running.admitted_at = time.monotonic()
        return running.admitted_at is not None
