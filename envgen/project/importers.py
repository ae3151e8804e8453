"""The kinds of dependency file that `init` reads. A new kind is a module of its own, and a row in `IMPORTERS`."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from envgen.errors import InputError
from envgen.files.reading import line_at, read_text
from envgen.profile.document import MAX_BYTES
from envgen.project.conda_file import add_environment, add_package_list, is_environment, is_package_list
from envgen.project.draft import Draft
from envgen.project.pip_file import add_requirements_file

_PASTED = {
    r"(?m)^```": "a Markdown code fence",
    r"\x1b\[": "a terminal's colour codes",
    r"(?m)^<{7} ": "an unfinished merge",
    r"(?m)^Package +Version\b": "the table of `pip list`, and not the output of `pip freeze`",
}
_OTHER_TOOLS = re.compile(r"(?i)(pipfile(\.lock)?|setup\.(py|cfg)|.*\.toml|(poetry|uv|pdm)\.lock)")


class Importer(NamedTuple):
    """One kind of dependency file: how to tell it, and how to add it to a draft."""

    recognises: Callable[[Path, str], bool]
    """Is given the file and its text. People name these files as they like, so the content counts where it can."""
    add: Callable[[Draft, Path], None]


def _is_another_tools(path: Path, text: str) -> bool:
    return _OTHER_TOOLS.fullmatch(path.name) is not None


def _refuse(draft: Draft, path: Path) -> None:
    fix = "export it to a requirements.txt first, with the tool that reads it"
    raise InputError("is neither a requirements.txt nor an environment.yml", where=path, fix=fix)


IMPORTERS = (
    Importer(_is_another_tools, _refuse),
    Importer(is_environment, add_environment),
    Importer(is_package_list, add_package_list),
    Importer(lambda path, text: True, add_requirements_file),
)
"""The first that recognises a file reads it, so a new one goes at the top."""


def read_draft(source: Path) -> Draft:
    """What a dependency file of any known kind asks for."""
    text = read_text(source, limit=MAX_BYTES)
    for pattern, flaw in _PASTED.items():
        if found := re.search(pattern, text):
            line = line_at(text, found.start())
            raise InputError(f"holds {flaw}", where=f"{source}:{line}", fix="remove that, or export the file again")
    importer = next(importer for importer in IMPORTERS if importer.recognises(source, text))
    draft = Draft()
    importer.add(draft, source)
    return draft
