"""The file of `--baseline`: what `--json` printed, for one profile or several."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from envgen.errors import InputError
from envgen.files.reading import line_at, read_text
from envgen.local.outputs import is_receiving_output
from envgen.text.wording import first_few
from envgen.verify.baseline.growth import Measured
from envgen.verify.report import FORMAT, Report

_LARGEST = 256 << 20  # bytes. Every operator of torch on one device takes 1 MB
_MOST_NAMED = 5
_BLANKS = re.compile(r"\s*")
_MAKE_ONE = "make one with `envgen verify PROFILE --json > FILE`"


@dataclass(frozen=True)
class Baselines:
    """Earlier reports, of which each profile is held to its own."""

    reports: tuple[Report, ...]
    stopped: tuple[str, ...] = ()
    """The profiles that an error kept from getting a report then."""
    path: Path | None = None

    def of(self, profile: str) -> Report:
        """The profile's report, which has checks."""
        found = [report for report in self.reports if report.profile == profile]
        if len(found) > 1:
            fix = "keep one of them; if they are of different profiles, give each its own `name`"
            raise self._error(f"holds {len(found)} reports of {profile}", fix)
        if not found and profile in self.stopped:
            raise self._error(f"holds an error in place of the report of {profile}", _MAKE_ONE)
        if not found:
            others = first_few([*(report.profile for report in self.reports), *self.stopped], _MOST_NAMED)
            raise self._error(f"has no report of {profile}, only of {others}", f"give that profile's; {_MAKE_ONE}")
        if not found[0].own_checks:
            raise self._error(f"the report of {profile} has no checks, so there is nothing to compare", _MAKE_ONE)
        return found[0]

    def _error(self, cause: str, fix: str) -> InputError:
        return InputError(cause, where=self.path or "baseline", fix=fix)


def read_baselines(path: Path) -> Baselines:
    """JSON lines; or the same as jq and PowerShell write them again: indented, or in one list."""
    text = read_text(path, limit=_LARGEST)
    if not text.strip():
        raise _empty(path)
    if text.lstrip().startswith("<"):
        fix = f"--junit and --html do not give one; {_MAKE_ONE}"
        raise InputError("is XML or HTML, and a baseline is a JSON report", where=path, fix=fix)
    reports, stopped = [], []
    for line, value in _values(text, path):
        if isinstance(value, dict) and isinstance(value.get("profile"), str) and "exit_code" in value:
            stopped.append(value["profile"])
        else:
            reports.append(_report(value, f"{path}:{line}"))
    return Baselines(tuple(reports), tuple(stopped), path)


def _empty(path: Path) -> InputError:
    with suppress(OSError):
        if is_receiving_output(path.stat()):
            cause = "is empty: this command's output goes to it, and the shell emptied it before envgen started"
            return InputError(cause, where=path, fix="restore it, and send the output to another file")
    return InputError("is empty", where=path, fix=f"{_MAKE_ONE}, where FILE is not that command's --baseline")


def _values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value, or each item of one that is a list, with the line at which it starts."""
    decoder = json.JSONDecoder(parse_constant=lambda name: None)
    start = _after_blanks(text, 0)
    while start < len(text):
        line = line_at(text, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if text[start] == "{" and isinstance(error, json.JSONDecodeError):
                cause = "the report is cut short or damaged"
                raise InputError(cause, where=f"{path}:{error.lineno}", fix=_MAKE_ONE) from None
            fix = f"{_MAKE_ONE}, and keep stderr out of it"
            raise InputError("is not a JSON report", where=f"{path}:{line}", fix=fix) from None
        for item in value if value and isinstance(value, list) else [value]:
            yield line, item
        start = _after_blanks(text, end)


def _after_blanks(text: str, start: int) -> int:
    blanks = _BLANKS.match(text, start)
    return blanks.end() if blanks else start


def _report(value: Any, where: str) -> Report:
    if not isinstance(value, dict) or not isinstance(value.get("format"), int) or "profile" not in value:
        raise InputError("is JSON, but not a report of `verify`, `build` or `pull`", where=where, fix=_MAKE_ONE)
    if value["format"] > FORMAT:
        cause = f"is a report of format {value['format']}, and this envgen reads up to {FORMAT}"
        raise InputError(cause, where=where, fix="upgrade envgen")
    try:
        report = msgspec.convert(value, Report)
        for row in report.own_checks:
            Measured.of(row)
    except msgspec.ValidationError as error:
        cause = f"is not a report of `verify`, `build` or `pull`: {error}"
        raise InputError(cause, where=where, fix=_MAKE_ONE) from None
    return report
