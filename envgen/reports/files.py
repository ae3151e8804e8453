"""Writing verdicts to the files that were asked for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from envgen.errors import InputError
from envgen.files.writing import write_atomic

if TYPE_CHECKING:
    from envgen.verify.report import Verification


@dataclass(frozen=True)
class ReportFiles:
    """--junit and --html. A path that cannot be right is refused at once, and not after the checks have run."""

    junit: Path | None = None
    html: Path | None = None

    def __post_init__(self) -> None:
        for path in self.paths:
            if path.is_dir():
                raise InputError("is a directory", where=path, fix="give the name of the report's file")
            parent = next(folder for folder in path.absolute().parents if folder.exists())
            if parent.is_file():
                raise InputError(f"{parent} is a file, not a directory", where=path, fix="check the path")
        if self.junit and self.html and os.path.realpath(self.junit) == os.path.realpath(self.html):
            raise InputError("--junit and --html name the same file", where=self.html, fix="give each its own")

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.junit, self.html) if path]

    def write(self, verifications: Sequence[Verification]) -> None:
        """Each file holds all the profiles."""
        if self.junit:
            from envgen.reports.junit import junit_of_several

            write_atomic(self.junit, junit_of_several(verifications))
        if self.html:
            from envgen.reports.page import page_of_several

            write_atomic(self.html, page_of_several(verifications))
