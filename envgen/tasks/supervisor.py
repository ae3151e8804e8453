"""Running the work of one command, and closing what it opened however it ends."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from typing import TypeVar

from envgen.errors import EnvgenError, from_os_error
from envgen.tasks.resource import Resource
from envgen.tasks.stopping import TICK, checkpoint, finishing
from envgen.tasks.threads import scope, shielded, spawn

T = TypeVar("T")

_CHECK_INTERVAL = 5  # seconds


def supervise(work: Callable[[], T], *resources: Resource) -> T:
    """Do `work` in a thread, while another watches for a stop. However it ends, `resources` are closed.

    Neither is the calling thread, so a KeyboardInterrupt can land in neither the work nor the clean-up.
    """
    return shielded(lambda: _supervise(work, resources))


def _supervise(work: Callable[[], T], resources: Sequence[Resource]) -> T:
    def unblock() -> None:
        for resource in resources:
            resource.unblock()

    with finishing(), ExitStack() as closers:
        try:
            for resource in resources:
                closers.callback(resource.close)
                resource.prepare()
            with scope(unblock):
                return _watch(spawn(work), resources)
        except Exception as error:
            if explained := _explained(error, resources):
                raise explained from None
            raise


def _watch(future: Future[T], resources: Sequence[Resource]) -> T:
    last_check = time.monotonic()
    while not wait([future], timeout=TICK).done:
        checkpoint()
        if time.monotonic() - last_check > _CHECK_INTERVAL:
            for resource in resources:
                resource.check()
            last_check = time.monotonic()
    checkpoint()  # what stopped work gives is neither a result nor a failure
    return future.result()


def _explained(error: Exception, resources: Sequence[Resource]) -> EnvgenError | None:
    for resource in resources:
        if explained := resource.explain(error):
            return explained
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return from_os_error(error)
    return None
