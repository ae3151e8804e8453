"""Which of a log's errors is the root cause, and which others are worth showing."""

from __future__ import annotations

import msgspec

from envgen.explain.catalogue import Role, Rule

_NEAR = 40  # lines across which an earlier step's warning can still explain an error
_FAR = 400  # the same within one step
# Plain errors come before lines that merely sound like one, and those before reports that something else failed.
_CLASS: dict[Role, int] = {
    "cause": 0,
    "symptom": 0,
    "error": 0,
    "suspect": 1,
    "hint": 2,
    "consequence": 2,
    "harmless": 3,
}


class Episode(msgspec.Struct):
    """A run of errors close together. It is fatal if a tool gave up in it, or the log ends with it."""

    step: bytes
    last: int
    fatal: bool = False


class Hit(msgspec.Struct):
    """A line that matched a rule. `passed` means that its step went on to succeed."""

    rule: Rule
    pattern: str
    line: int
    text: bytes
    step: bytes
    episode: Episode
    warning: bool
    passed: bool = False

    @property
    def survived(self) -> bool:
        return self.warning or self.passed


def by_likelihood(hit: Hit) -> tuple[int, ...]:
    """A sort key under which the likeliest root cause comes first. Each part counts for more than the next."""
    role = hit.rule.role
    return (
        role == "harmless",
        hit.survived,
        hit.passed,
        _CLASS[role],
        not hit.episode.fatal,
        role not in ("cause", "hint"),  # within a class, these two say more than the others
        hit.line,
    )


def shortlist(ranked: list[Hit]) -> list[Hit]:
    """The root cause, then the other known errors. An unknown error is shown only as the root."""
    # Words such as "cannot" count only close to a failure or to the end of the log.
    ranked = [hit for hit in ranked if hit.rule.role != "hint" or (hit.episode.fatal and not hit.passed)]
    if not ranked:
        return []
    root = _root_behind(ranked[0], ranked)
    return [root, *(hit for hit in ranked if hit is not root and hit.rule.known)]


def _root_behind(error: Hit, ranked: list[Hit]) -> Hit:
    """The hit that explains `error`, or itself. pip only warns that it cannot connect, and then lacks a package."""
    reasons = [hit for hit in ranked if _can_explain(hit, error)]
    if not reasons:
        return error
    reason = min(reasons, key=lambda hit: (hit.episode is not error.episode, hit.line))
    reason.warning = error.warning
    reason.passed = error.passed
    return reason


def _can_explain(hit: Hit, error: Hit) -> bool:
    if hit.rule.id not in error.rule.after:
        return False
    reach = _NEAR if hit.passed else _FAR
    return hit.episode is error.episode or 0 < error.line - hit.line <= reach
