"""Restoring the characters that the builder destroys.

The engine puts each piece of a step's output in a JSON string of its own. Where a piece ends inside a character, as
it may every 4 kB, each byte of that character arrives as U+FFFD. So envgen also attaches to the step's container, and
looks the character up in the bytes that come from there. Those cannot replace the builder's stream, since a step may
begin to print before anybody can attach.
"""

from __future__ import annotations

import re
import threading
import time
from contextlib import suppress
from typing import Any

from envgen.engine.client import Engine
from envgen.engine.failures import BROKEN

LOST = "\ufffd"

_CONTEXT = 100  # characters on each side by which a place in the output is found
_KEPT = 2 << 20  # bytes of each stream
_LAG = 0.2  # seconds by which the container's bytes may come later than the builder's text
_MOST_MISSES = 5  # after which no more time is spent on waiting for them
_WIDE_CHARACTER = rb"([\xc2-\xf4][\x80-\xbf]{1,3})"


class RawOutput:
    """The latest bytes that a container has printed."""

    def __init__(self, engine: Engine, container: str) -> None:
        self._streams = {False: bytearray(), True: bytearray()}
        self._attached: Any = None
        self._misses = 0
        with suppress(*BROKEN):
            self._attached = engine._api.attach(container, stream=True, demux=True)
            threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with suppress(*BROKEN, OSError, ValueError):
            for out, err in self._attached:
                kept = self._streams[out is None]
                kept += out or err or b""
                del kept[:-_KEPT]

    def character_between(self, before: str, after: str, *, stderr: bool) -> str | None:
        """The character that stands between two texts, if that is beyond doubt."""
        pattern = re.compile(re.escape(before.encode()) + b"(?=" + _WIDE_CHARACTER + re.escape(after.encode()) + b")")
        deadline = time.monotonic() + (_LAG if self._attached and self._misses < _MOST_MISSES else 0)
        while not (found := set(pattern.findall(bytes(self._streams[stderr])))):
            if time.monotonic() >= deadline:
                self._misses += 1
                return None
            time.sleep(0.005)
        return found.pop().decode(errors="replace") if len(found) == 1 else None

    def close(self) -> None:
        if self._attached:
            with suppress(*BROKEN, OSError, AttributeError):
                self._attached.close()


class Mender:
    """Joins the pieces of one stream. A character that cannot be found becomes a single U+FFFD."""

    def __init__(self, raw: RawOutput, *, stderr: bool) -> None:
        self._raw = raw
        self._stderr = stderr
        self._before = ""
        self._held = 0  # lost bytes at the end of the text so far

    def mend(self, piece: str) -> str:
        """`piece`, with the character that it completes and without the one that it begins."""
        text = piece.strip(LOST)
        leading = len(piece) - len(piece.lstrip(LOST))
        if not text:
            self._held += leading
            return ""
        if self._held and leading and self._held + leading <= 4:
            after = text[:_CONTEXT].partition(LOST)[0]
            start = self._raw.character_between(self._before, after, stderr=self._stderr) or LOST
        else:
            start = LOST * (self._held + leading)
        self._held = len(piece) - leading - len(text)
        self._before = (self._before + start + text)[-_CONTEXT:].rpartition(LOST)[2]
        return start + text

    def rest(self) -> str:
        return LOST * self._held
