"""Spreads a command's pages over processes, once the work has shown itself worth it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

from backscan_tasks.scanning.pages import Judged
from backscan_tasks.scope import RunScope

JudgeMaker = Callable[[], Callable[[int], Judged]]

_TRIAL_SECONDS = 1.0
_WORTHWHILE_SECONDS = 15.0
_MOST_PROCESSES = 8

_judge_in_child: Callable[[int], Judged]


def spread(scope: RunScope, make_judge: JudgeMaker, pages: int) -> Iterator[Judged]:
    """Judges pages 0 to `pages` - 1, and yields them in that order."""
    # CPU time: more processes would not help one that waits for a busy machine or a database.
    judge, started = make_judge(), time.process_time()
    # Children must inherit the pages and the compiled policies, and only Linux forks safely.
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
    for index in range(pages):
        spent = time.process_time() - started
        is_slow = spent > _TRIAL_SECONDS and spent * (pages - index) > _WORTHWHILE_SECONDS * index
        if is_slow and processes > 1:
            yield from _in_children(scope, make_judge, range(index, pages), processes)
            return
        yield judge(index)


def _in_children(
    scope: RunScope, make_judge: JudgeMaker, indexes: range, processes: int
) -> Iterator[Judged]:
    # A SQLite connection must not be open across a fork.
    scope.database.close()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(processes, context, _start_child, (scope, make_judge))
    try:
        yield from pool.map(_judge_page, indexes)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_child(scope: RunScope, make_judge: JudgeMaker) -> None:
    global _judge_in_child
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    scope.disconnect(after_fork=True)
    _judge_in_child = make_judge()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _judge_page(index: int) -> Judged:
    return _judge_in_child(index)
