"""From a log to its findings: read it, match it against known/, rank the hits, and word them."""

from __future__ import annotations

import io
from typing import BinaryIO

from envgen.explain.findings import Finding, word
from envgen.explain.rank import shortlist
from envgen.explain.reader import pieces
from envgen.explain.scan import scan


def findings_in_stream(stream: BinaryIO, name: object) -> list[Finding]:
    """The root cause comes first, and harmless messages last. `name` is for errors."""
    return word(shortlist(scan(pieces(stream, name))))


def findings_in_text(text: str) -> list[Finding]:
    return findings_in_stream(io.BytesIO(text.encode("utf-8-sig", "replace")), "the text")
