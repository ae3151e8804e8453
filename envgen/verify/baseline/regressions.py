"""What has got worse between the rows of two reports."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from envgen.verify.baseline.growth import Measure, Measured, MeasuredCase, find_growth
from envgen.verify.report import CONTENTS, CheckResult

How = Literal["grown", "failed", "skipped", "not implemented", "gone"]
UNITS = {"max_abs_error": "", "max_ulp_error": " last places", "limit_used": " of the tolerance"}


class Regression(Struct, frozen=True):
    """A check that passed, or one case of it, and what has become of it."""

    check: str
    device: str
    how: How
    why: str = ""
    case: str | None = None
    old: float | None = None
    new: float | None = None
    """The largest error, then and now."""
    measure: Measure = "max_abs_error"

    @property
    def change(self) -> str:
        """The words that follow its name."""
        if self.how == "grown":
            return f"the error grew from {self.old:.3g} to {self.new:.3g}{UNITS[self.measure]}"
        now = {"failed": "now fails", "gone": "no longer runs"}.get(self.how, f"is now {self.how}")
        return f"passed, and {now}" + (f": {self.why}" if self.why else "")

    def describe(self) -> str:
        case = "" if self.case is None else f", case {self.case}"
        return f"{self.check} on {self.device}{case}: {self.change}"

    def facts(self) -> dict[str, object]:
        return asdict(self) | {"message": self.describe()}


def find_regressions(old: Sequence[CheckResult], new: Sequence[CheckResult]) -> Iterator[Regression]:
    """Both are rows of a profile's checks. What is new, or did not pass before, cannot have got worse."""
    for before, now in _pairs(old, new):
        if before.status != "passed":
            continue
        if now is None:
            yield _absent(before, new)
        elif now.outcome == "passed":
            yield from _of_cases(before, now)
        else:
            why = "" if now.status == "failed" else now.reason.removeprefix("not implemented: ")
            yield Regression(now.name, now.device, now.outcome, why)


def _key(row: CheckResult) -> tuple[str, str]:
    """A check named `contents` is renamed only with --image and --python."""
    return CONTENTS if row.name == f"{CONTENTS} (check)" else row.name, row.device


def _pairs(old: Sequence[CheckResult], new: Sequence[CheckResult]) -> list[tuple[CheckResult, CheckResult | None]]:
    """Each old row with the new one of its name. Among several, those with the same cases pair first, then in order."""
    unpaired: dict[tuple[str, str], list[CheckResult]] = defaultdict(list)
    for row in new:
        unpaired[_key(row)].append(row)
    partners: dict[int, CheckResult] = {}
    for same_cases in (True, False):
        for number, row in enumerate(old):
            rows = [] if number in partners else unpaired[_key(row)]
            for place, other in enumerate(rows):
                if not same_cases or Measured.of(other).labels == Measured.of(row).labels:
                    partners[number] = rows.pop(place)
                    break
    return [(row, partners.get(number)) for number, row in enumerate(old)]


def _absent(before: CheckResult, new: Sequence[CheckResult]) -> Regression:
    """Where a device is not there or does not start, one row stands for its whole table, and says why."""
    table = Measured.of(before).table
    for row in new if table else ():
        stands_for_it = row.device == before.device and not row.is_in_table and row.status != "passed"
        if stands_for_it and row.name in (table, f"{table} all", before.name.rpartition(" ")[0]):
            if row.status == "failed":
                return Regression(before.name, before.device, "gone", f"{row.name} failed")
            return Regression(before.name, before.device, "skipped", row.reason)
    return Regression(before.name, before.device, "gone")


def _of_cases(before: CheckResult, now: CheckResult) -> Iterator[Regression]:
    """Of a check that still passes. Cases of one name, such as the results of one call, pair in order."""
    regression = partial(Regression, now.name, now.device)
    earlier, later = Measured.of(before), Measured.of(now)
    unpaired: dict[str, deque[MeasuredCase]] = defaultdict(deque)
    for case in later.cases:
        unpaired[case.case].append(case)
    for old in earlier.cases:
        new = unpaired[old.case].popleft() if unpaired[old.case] else None
        if old.not_implemented is not None:
            continue
        if new is None:
            yield regression("gone", case=old.case, old=old.max_abs_error)
        elif new.not_implemented is not None:
            yield regression("not implemented", new.not_implemented, case=old.case, old=old.max_abs_error)
        elif growth := find_growth(old, new, later.dtype):
            yield regression("grown", case=old.case, old=growth.old, new=growth.new, measure=growth.measure)
    # The number of samples is the framework's own choice, so fewer count only if the others are not implemented.
    if earlier.samples and later.samples and later.samples < earlier.samples and now.reason:
        lost = f"{earlier.samples - later.samples} of {earlier.samples} samples"
        yield regression("not implemented", now.reason, case=lost)
