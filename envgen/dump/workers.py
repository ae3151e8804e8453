"""Spreading work over forked processes, which inherit the open dumps. Threads would queue for h5py's one lock."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from envgen.errors import MachineError
from envgen.tasks.stopping import checkpoint

Result = TypeVar("Result")

_MAX_JOBS = 4  # each one costs memory
_MAX_BATCH = 64
_BATCHES_PER_JOB = 32  # at least, so that all jobs end at about the same time
_QUEUED_PER_JOB = 4  # batches; their results wait in memory
_ALONE_SECONDS = 0.03  # work that ends sooner is not worth a fork

_work: Callable[[int], Any]  # set in each worker, which inherits it: it cannot be pickled


def default_jobs() -> int:
    return min(len(os.sched_getaffinity(0)), _MAX_JOBS) if sys.platform == "linux" else 1


def in_order(work: Callable[[int], Result], count: int, jobs: int) -> Iterator[Result]:
    """`work(0)` to `work(count - 1)`, in that order, computed by up to `jobs` processes."""
    done = 0
    deadline = time.monotonic() + _ALONE_SECONDS
    alone = jobs < 2 or sys.platform != "linux"
    while done < count and (alone or count - done < 2 or time.monotonic() < deadline):
        checkpoint()
        yield work(done)
        done += 1
    if done < count:
        yield from _forked(work, range(done, count), jobs)


def _forked(work: Callable[[int], Result], todo: range, jobs: int) -> Iterator[Result]:
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    size = max(1, min(_MAX_BATCH, len(todo) // (jobs * _BATCHES_PER_JOB)))
    pool = ProcessPoolExecutor(jobs, get_context("fork"), initializer=_start_worker, initargs=(work, os.getpid()))
    pending: deque[Future[list[Result]]] = deque()
    try:
        for at in range(0, len(todo), size):
            checkpoint()
            pending.append(pool.submit(_run_batch, todo[at : at + size]))
            if len(pending) > _QUEUED_PER_JOB * jobs:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenProcessPool:
        raise MachineError("a worker process died, perhaps for want of memory", fix="try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[int], Any], parent: int) -> None:
    global _work
    _work = work
    signal.set_wakeup_fd(-1)  # which is the parent's
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, once
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """End this worker when its parent has gone. A pool's workers would otherwise wait for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run_batch(batch: range) -> list[Any]:
    return [_work(index) for index in batch]
