"""Doing one command's work for several profiles in turn, whichever of them fail."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from envgen import progress
from envgen.errors import EnvgenError, from_os_error

T = TypeVar("T")


def each_profile(names: Sequence[str], work: Callable[[str], T]) -> Iterator[tuple[str, T | EnvgenError]]:
    """Each name, with the result of `work` for it or the error that stopped it. They come as they are known."""
    for number, name in enumerate(names, 1):
        progress.note(f"[{number}/{len(names)}] {name}")
        result: T | EnvgenError
        try:
            result = work(name)
        except EnvgenError as error:
            result = error
        except BrokenPipeError:
            raise
        except OSError as error:
            result = from_os_error(error)
        yield name, result


def title_of(name: str) -> str:
    """What to call a profile that did not load, given its name or path."""
    return re.sub(r"\.ya?ml$", "", os.path.basename(os.path.normpath(name)))
