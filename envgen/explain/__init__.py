"""Find the root cause in a build or run log: read it, match it against known/, rank the hits, word them."""

from __future__ import annotations

import io
from pathlib import Path
from typing import BinaryIO

from envgen.errors import InputError
from envgen.explain.findings import Finding, word
from envgen.explain.rank import shortlist
from envgen.explain.reader import pieces
from envgen.explain.scan import scan

__all__ = ["Finding", "explain_file", "explain_stream", "explain_text"]


def explain_stream(stream: BinaryIO, name: object = "standard input") -> list[Finding]:
    """What went wrong in the log that `stream` holds: root cause first, harmless messages last."""
    return word(shortlist(scan(pieces(stream, name))))


def explain_file(path: Path) -> list[Finding]:
    """The findings for the log at `path`, which may be of any size and encoding."""
    try:
        with path.open("rb") as stream:
            return explain_stream(stream, path)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise InputError(f"cannot be read: {reason}", where=path, fix="give the path of a log file") from None


def explain_text(text: str) -> list[Finding]:
    """The findings for a log that is already in memory."""
    return explain_stream(io.BytesIO(text.encode("utf-8-sig", "replace")))
