"""What a step prints, as whole characters and whole lines."""

from __future__ import annotations

import codecs
import re
from collections import deque

from envgen import progress

_LONGEST_LINE = 16_384
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def utf8_decoder() -> codecs.IncrementalDecoder:
    """A decoder that keeps the start of a character until its end has come."""
    return codecs.getincrementaldecoder("utf-8")(errors="replace")


class Lines:
    """Passes output on line by line, and remembers the last of it."""

    def __init__(self) -> None:
        self.last: deque[str] = deque(maxlen=2000)
        self._rest = {False: "", True: ""}

    def feed(self, text: str, *, stderr: bool = False) -> None:
        """Each stream has its own unfinished line, so that neither breaks into the other's."""
        *whole, rest = re.split(r"\r\n|\n|\r", self._rest[stderr] + text)
        if len(rest) > _LONGEST_LINE:
            whole, rest = [*whole, rest], ""
        self._rest[stderr] = rest
        for line in filter(None, (_COLOUR.sub("", line).rstrip() for line in whole)):
            progress.output(line)
            self.last.append(line)

    def flush(self) -> None:
        """Pass on the last line, which may have no end."""
        self.feed("\n")
        self.feed("\n", stderr=True)
