"""Spreads a command's pages over processes, once the work has shown itself worth it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from backscan_tasks.pipeline.steps import Steps
from backscan_tasks.scanning.pages import Judged

_TRIAL_SECONDS = 1.0
_WORTHWHILE_SECONDS = 15.0
_MOST_PROCESSES = 8

_steps_in_child: Steps


def judge_chunks(steps: Steps, chunk_ids: Sequence[int]) -> Iterator[Judged]:
    """Yields them in the order given."""
    # CPU time: more processes would not help one that waits for a busy machine or a database.
    pages, started = len(chunk_ids), time.process_time()
    # Children must inherit the pages and the compiled policies, and only Linux forks safely.
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
    for index, chunk_id in enumerate(chunk_ids):
        spent = time.process_time() - started
        is_slow = spent > _TRIAL_SECONDS and spent * (pages - index) > _WORTHWHILE_SECONDS * index
        if is_slow and processes > 1:
            yield from _in_children(steps, chunk_ids[index:], processes)
            return
        yield steps.judge(chunk_id)


def _in_children(steps: Steps, chunk_ids: Sequence[int], processes: int) -> Iterator[Judged]:
    # A SQLite connection must not be open across a fork.
    steps.writer.database.close()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(processes, context, _start_child, (steps,))
    try:
        yield from pool.map(_judge_chunk, chunk_ids)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_child(steps: Steps) -> None:
    global _steps_in_child
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    steps.disconnect(after_fork=True)
    _steps_in_child = steps


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _judge_chunk(chunk_id: int) -> Judged:
    return _steps_in_child.judge(chunk_id)
