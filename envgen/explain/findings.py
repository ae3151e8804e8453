"""Put hits into words."""

from __future__ import annotations

from collections.abc import Iterable
from string import Template

import msgspec

from envgen.explain.matcher import capture
from envgen.explain.providers import remedy
from envgen.explain.rank import Hit
from envgen.explain.reader import straighten
from envgen.text.credentials import redact

_MOST = 8
_WIDTH = 400


class Finding(msgspec.Struct, frozen=True):
    """A line of a log and what it means. `survived` marks a warning, or an error that the job got past."""

    line: int
    text: str
    cause: str
    fix: str
    known: bool
    harmless: bool
    survived: bool
    kind: str


def word(hits: Iterable[Hit]) -> list[Finding]:
    """One finding for each distinct cause, in the order given."""
    findings: dict[str, Finding] = {}
    for hit in hits:
        finding = _finding(hit)
        findings.setdefault(finding.cause, finding)
        if len(findings) == _MOST:
            break
    return list(findings.values())


def _finding(hit: Hit) -> Finding:
    rule = hit.rule
    text = redact(hit.text.decode(errors="replace").rstrip())
    start, groups = capture(hit.pattern, straighten(text.encode()).decode())
    names = {key: value[:200] for key, value in groups.items()}
    fix = remedy(rule.lookup, names["name"]) if rule.lookup else None
    return Finding(
        line=hit.line,
        text=_excerpt(text, start),
        cause=Template(rule.cause).substitute(names),
        fix=fix or Template(rule.fix).substitute(names),
        known=rule.known,
        harmless=rule.role == "harmless",
        survived=hit.survived,
        kind=rule.id,
    )


def _excerpt(text: str, start: int) -> str:
    """The part of a long line around its message."""
    first = max(0, min(start - _WIDTH // 4, len(text) - _WIDTH))
    return ("..." if first else "") + text[first : first + _WIDTH].strip() + ("..." if text[first + _WIDTH :] else "")
