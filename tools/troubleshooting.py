"""The troubleshooting page, from the data that `explain` uses: python -m tools.troubleshooting FILE"""

from __future__ import annotations

import sys
from pathlib import Path
from string import Template

from envgen.explain.catalogue import Rule, topics
from envgen.explain.matcher import capture, matcher
from envgen.explain.providers import remedy
from envgen.explain.reader import straighten
from envgen.files.writing import write_atomic
from envgen.render.templates import fill


def troubleshooting() -> str:
    sections = [(topic.title, [_row(rule) for rule in topic.rules if rule.known]) for topic in topics()]
    return fill("troubleshooting.md.j2", sections=[section for section in sections if section[1]])


def _row(rule: Rule) -> list[str]:
    """The rule's first example, with the cause and fix that `explain` gives for it."""
    example = straighten(rule.examples[0].encode())
    reading = matcher().read(example)
    _, names = capture(reading.pattern if reading else rule.match[0], example.decode())
    fix = (rule.lookup and remedy(rule.lookup, names["name"])) or Template(rule.fix).substitute(names)
    cells = f"`{example.decode()}`", Template(rule.cause).substitute(names), fix
    return [cell.replace("|", "\\|") for cell in cells]


if __name__ == "__main__":
    write_atomic(Path(sys.argv[1]), troubleshooting())
