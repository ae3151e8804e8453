"""One pass over a log, noting each error and whether the job lived through it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from envgen.explain.matcher import Reading, matcher
from envgen.explain.rank import Episode, Hit, by_likelihood
from envgen.explain.reader import straighten

_GAP = 200  # quiet lines that end an episode
_PROGRESS = 2  # or this many lines of fresh work
_LAG = 20  # unless a tool gives up within this many
_ASIDE = 30  # the longest that a warning of several lines is taken to be
_ENDING = 20  # an error among the last lines is what ended the log
_PER_RULE = 4
_KEPT = 200
_STEP = re.compile(rb"(?:^|\s)#(\d{1,4}) ")


def scan(pieces: Iterable[bytes]) -> list[Hit]:
    """The errors in a log, likeliest root cause first. Their number is bounded, however long the log is."""
    scanner = _Scanner()
    for piece in pieces:
        scanner.feed(piece)
    return scanner.finish()


def _step(line: bytes) -> bytes:
    """BuildKit interleaves its steps, so one step's success says nothing about another's errors."""
    match = _STEP.search(line, 0, 100)
    return match[1] if match else b""


class _Scanner:
    def __init__(self) -> None:
        self.matcher = matcher()
        self.number = 1
        self.hits: list[Hit] = []
        self.episode: Episode | None = None
        self.paused: Episode | None = None
        self.heading: Hit | None = None  # such as `CMake Error at x:`, whose message is the next line
        self.seen: dict[tuple[str, bool], set[bytes]] = {}
        self.spent: set[int] = set()  # patterns of which this episode has enough examples
        self.progress = 0
        self.aside_until = 0
        self.succeeded: dict[bytes, int] = {}

    def feed(self, piece: bytes) -> None:
        plain = straighten(piece)
        if self.episode and self.number - self.episode.last > _GAP:
            self.episode = None
        if self._skip(plain):
            return
        previous, read = b"", self.matcher.read
        for line, plain_line in zip(piece.splitlines(True), plain.splitlines(True), strict=True):
            if self.heading:
                self.heading.text = b"%s %s" % (self.heading.text.rstrip(), line.strip())
                self.heading = None
            if line != previous and (reading := read(plain_line.rstrip())):
                self._note(reading, line)
            previous = line
            self.number += line[-1] == 10

    def finish(self) -> list[Hit]:
        if self.episode and self.number - self.episode.last <= _ENDING:
            self.episode.fatal = True
        return self._ranked()

    def _skip(self, piece: bytes) -> bool:
        """Step over a piece that has nothing to say, or only more of the errors that this episode is full of."""
        if self.aside_until >= self.number:
            return False
        found = self.matcher.survey(piece.replace(b"\r", b"\n"))
        if not (found and found <= self.spent if self.episode else not found):
            return False
        self.number += piece.count(b"\n")
        if self.episode:
            self.episode.last = self.number
        return True

    def _note(self, reading: Reading, line: bytes) -> None:
        rule, pattern, signs, found = reading
        if "resume" in signs:
            self.aside_until = 0
        if "aside" in signs:
            self.aside_until = self.number + _ASIDE
        if "success" in signs:
            step = _step(line)
            self.succeeded[step], self.paused = self.number, None
            if self.episode and self.episode.step == step:
                self.episode = None
        elif rule:
            warning = "fatal" not in signs and ("warning" in signs or self.aside_until >= self.number)
            if warning and not rule.known:
                return
            # Parallel jobs go on printing between an error and the report of it.
            if rule.role == "consequence" and self.paused and self.number - self.paused.last <= _LAG:
                self.episode = self.episode or self.paused
            episode = self._join(line, warning or rule.role in ("harmless", "hint"))
            episode.fatal |= "fatal" in signs
            seen = self.seen.setdefault((rule.id, warning), set())
            if len(seen) == _PER_RULE and not warning and rule.role not in ("harmless", "hint"):
                self.spent.update(found)
            elif len(seen) < _PER_RULE and line not in seen:
                seen.add(line)
                self._keep(hit := Hit(rule, pattern, self.number, line, _step(line), episode, warning))
                self.heading = hit if not rule.known and line.rstrip().endswith(b":") else None
        elif "progress" in signs:
            self.progress += 1
            if self.progress >= _PROGRESS and self.episode:
                self.paused, self.episode = self.episode, None

    def _join(self, line: bytes, mild: bool) -> Episode:
        if self.episode is None or self.number - self.episode.last > _GAP:
            self.episode, self.seen, self.spent, self.progress = Episode(_step(line), self.number), {}, set(), 0
        elif not mild:
            self.episode.last, self.progress = self.number, 0
        return self.episode

    def _keep(self, hit: Hit) -> None:
        self.hits.append(hit)
        if len(self.hits) > 8 * _KEPT:  # the newest stay whatever their rank, since their fate is still open
            newest, self.hits = self.hits[-_KEPT:], self.hits[:-_KEPT]
            self.hits = self._ranked()[:_KEPT] + newest

    def _ranked(self) -> list[Hit]:
        for hit in self.hits:
            hit.passed = hit.line < self.succeeded.get(hit.step, 0)
        return sorted(self.hits, key=by_likelihood)
