"""From a log to its findings: read it, match it against known/, rank the hits, and word them."""

from __future__ import annotations

import io
from typing import BinaryIO

from envgen.explain.findings import Finding, findings_from
from envgen.explain.rank import shortlist
from envgen.explain.reader import pieces
from envgen.explain.scan import scan


def findings_in_stream(stream: BinaryIO, name: object) -> list[Finding]:
    """The root cause comes first, and harmless messages last. `name` is for errors."""
    hits = scan(pieces(stream, name))
    return findings_from(shortlist(hits))


def findings_in_text(text: str) -> list[Finding]:
    data = text.encode("utf-8-sig", "replace")  # with a BOM, so that no text is taken for another encoding
    return findings_in_stream(io.BytesIO(data), "the text")
