"""Write the generated pages of the manual: `make docs`."""

from __future__ import annotations

from pathlib import Path

from tools.commands import commands_page
from tools.keys import keys_page
from tools.troubleshooting import errors_page

_ROOT = Path(__file__).resolve().parent.parent

PAGES = {
    "docs/reference/commands.md": ("envgen/cli/", commands_page),
    "docs/reference/keys.md": ("envgen/profile/keys.py", keys_page),
    "docs/reference/errors.md": ("envgen/explain/known/", errors_page),
}
"""By each page's path: what to edit in order to change it, and the function that makes its text."""


def generate(page: str) -> str:
    origin, make = PAGES[page]
    return f"<!-- Generated from {origin} by `make docs`. -->\n{make()}"


if __name__ == "__main__":
    for page in PAGES:
        (_ROOT / page).write_text(generate(page), encoding="utf-8", newline="\n")
