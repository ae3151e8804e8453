"""What the rows `contents` and `baseline` found, item by item, for the reports that list it."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from envgen.reports.wording import check_title
from envgen.verify.baseline.regressions import UNITS

if TYPE_CHECKING:
    from envgen.verify.report import CheckResult

_HOW = {"version": "another version", "grown": "error grew", "gone": "no longer runs"}


def messages_by_subject(row: CheckResult) -> dict[str, list[str]]:
    """For each package that differs, or each check that has got worse, what is said of it."""
    found = defaultdict(list)
    for one in _items(row):
        if row.kind == "contents":
            subject = f"{one['kind']} {one['name'].lower()}"  # the profile has Python, and the lock python
        else:
            subject = check_title(one["check"], one["device"])
        found[subject].append(one["message"])
    return found


def comparison_table(row: CheckResult) -> list[list[str]]:
    """The same as a table, headings first; nothing if the row is a check's, or found nothing."""
    if not _items(row):
        return []
    if row.kind == "contents":
        return [["Package", "Kind", "Difference", "Found", "Wanted", "By"], *map(_difference, _items(row))]
    return [["Check", "Device", "Case", "Change", "Old error", "New error"], *map(_regression, _items(row))]


def fix_of(row: CheckResult) -> str:
    """The advice with which the reason of such a row ends."""
    return row.reason.rpartition("\n  fix: ")[2]


def _items(row: CheckResult) -> list[dict[str, Any]]:
    key = {"contents": "differences", "baseline": "regressions"}.get(row.kind)
    # A report that an earlier envgen stored has less, and its `reason` says it all.
    return [one for one in row.metrics.get(key, ()) if "message" in one] if key else []


def _difference(one: dict[str, Any]) -> list[str]:
    how = _HOW.get(one["how"], one["how"])
    return [one["name"], one["kind"], how, one["found"] or "", one["wanted"] or "", os.path.basename(one["where"])]


def _regression(one: dict[str, Any]) -> list[str]:
    change = ": ".join(filter(None, [_HOW.get(one["how"], one["how"]), one["why"]]))
    unit = UNITS.get(one.get("measure", ""), "")
    errors = ["" if error is None else f"{error:.3g}{unit}" for error in (one["old"], one["new"])]
    return [one["check"], one["device"], one["case"] or "", change, *errors]
