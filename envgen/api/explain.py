"""`envgen explain`."""

from __future__ import annotations

from typing import BinaryIO

from envgen.errors import InputError
from envgen.explain.findings import Finding
from envgen.explain.logs import findings_in_stream, findings_in_text
from envgen.files.paths import StrPath


def explain_file(path: StrPath) -> list[Finding]:
    """`envgen explain`: what went wrong in a log of any size. The root cause comes first, harmless messages last."""
    try:
        with open(path, "rb") as stream:
            return findings_in_stream(stream, path)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise InputError(f"cannot be read: {reason}", where=path, fix="give the path of a log file") from None


def explain_stream(stream: BinaryIO) -> list[Finding]:
    """The same for a log that is piped in."""
    return findings_in_stream(stream, "standard input")


def explain_text(text: str) -> list[Finding]:
    """The same for a log that is already in memory."""
    return findings_in_text(text)
