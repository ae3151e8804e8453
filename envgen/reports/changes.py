"""What a change does to a team's images, in Markdown: for a run's summary, and for a pull request's body."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from envgen.lock.changes import Change
from envgen.lock.differences import EntryChanges
from envgen.reports.wording import writable
from envgen.text.wording import counted, shortened

# In characters. Together they stay below the 65,536 that GitHub allows a pull request's body.
_LONGEST_TABLE = 40_000
_LONGEST_LIST = 10_000
_LONGEST_TEXT = 300

_MOST_LOCKS_NAMED = 6
_PACKAGE_COLUMNS = ("Package", "Old", "New", "In")


def choice_markdown(reasons: Mapping[str, str], total: int, everything: str | None) -> str:
    """Which of `total` jobs run, and the reason for each; or the one reason why all do."""
    if everything:
        return f"### Every image is built\n\n{_code(everything)}\n\n"
    if not reasons:
        return "### No image is touched\n\n"
    rows = [(_cell(job), _cell(reason)) for job, reason in reasons.items()]
    return f"### Images touched: {len(reasons)} of {total}\n\n{_table(('Image', 'Why'), rows)}\n\n"


def changes_markdown(entries: Sequence[EntryChanges], failures: Mapping[str, str], failed_to: str) -> str:
    """Each package's move once, with the locks that have it. `failures` says why a lock could not be `failed_to`."""
    blocks = ["### Package changes"]
    moved = [entry for entry in entries if entry.state == "changed"]
    if moved:
        blocks.append(_table(_PACKAGE_COLUMNS, _rows(moved)))
    notes = [_whole_entry(entry) for entry in entries if entry.state != "changed"]
    if notes:
        blocks.append(_within(notes, _LONGEST_LIST))
    if not entries:
        blocks.append("None." if not failures else "None in the other locks.")
    if failures:
        lines = [f"- {_code(name)}: {_code(why)}" for name, why in failures.items()]
        blocks += [f"### Could not be {failed_to}", _within(lines, _LONGEST_LIST)]
    return "\n\n".join(blocks) + "\n\n"


def contents_markdown(entries: Sequence[EntryChanges]) -> str:
    """The packages of the entries that are new or deleted, folded, since each has a hundred or more."""
    whole = [entry for entry in entries if entry.state != "changed"]
    if not whole:
        return ""
    table = _table(_PACKAGE_COLUMNS, _rows(whole))
    return f"<details><summary>The packages of new and deleted locks</summary>\n\n{table}\n\n</details>\n\n"


def outdated_markdown(path: str, command: str, differences: Sequence[str]) -> str:
    """For a workflow that is not what envgen would write."""
    lines = _within([f"    {writable(line)}" for line in differences], _LONGEST_LIST)
    blocks = [f"### {_code(path)} is out of date", "Run this, and commit the result:", f"    {command}"]
    return "\n\n".join([*blocks, "It will change these lines:", lines]) + "\n\n"


def _whole_entry(entry: EntryChanges) -> str:
    return f"- {_code(entry.title)} is {entry.state}, with {counted(len(entry.changes), 'package')}"


def _rows(entries: Sequence[EntryChanges]) -> list[tuple[str, ...]]:
    """Debian's come last, being many and rarely the point."""
    titles: dict[Change, list[str]] = defaultdict(list)
    for entry in entries:
        for change in entry.changes:
            titles[change].append(entry.title)
    rows: list[tuple[str, ...]] = []
    for change in sorted(titles, key=lambda change: (change.kind == "apt", change.kind, change.name)):
        stage = f" ({change.stage})" if change.stage != "image" else ""
        package = f"{change.kind} {_cell(change.name + stage)}"
        old = _cell(change.old) if change.old else ""
        new = _cell(change.new) if change.new else "removed"
        rows.append((package, old, new, _locks(titles[change], len(entries))))
    return rows


def _locks(titles: Sequence[str], total: int) -> str:
    if len(titles) == total > _MOST_LOCKS_NAMED:
        return f"all {total} locks that changed"
    more = len(titles) - _MOST_LOCKS_NAMED
    return ", ".join(map(_cell, titles[:_MOST_LOCKS_NAMED])) + (f" and {more} more" if more > 0 else "")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return _within(lines, _LONGEST_TABLE)


def _within(lines: Sequence[str], most: int) -> str:
    """As many lines as fit in `most` characters, and a count of the others."""
    room = most
    for number, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return "\n".join([*lines[:number], "", f"And {len(lines) - number} more."])
    return "\n".join(lines)


def _code(text: str) -> str:
    """A code span, in which GitHub finds no markup, link or @name."""
    line = shortened(" ".join(writable(text).split()), _LONGEST_TEXT)
    fence = "`" * (max(map(len, re.findall(r"`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")
