"""The verdict on an image, as `--json` prints it and as the store and registries keep it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from envgen.data.devices import known_devices
from envgen.errors import EnvgenError, MachineError
from envgen.text.wording import counted

FORMAT = 1

Status = Literal["passed", "failed", "skipped"]
Outcome = Literal["passed", "failed", "skipped", "not implemented"]
State = Literal["verified", "unverified", "failed"]
CONTENTS = "contents"
"""The name of the row that compares an install with its profile."""
BASELINE = "baseline"
"""The name of the row that compares the checks with an earlier report."""
_LACKS_PACKAGES = "lacks_check_packages"
# Keys in the `metrics` of a row with a `missing_module`.
UNLISTED_FILE = "unlisted_file"
"""The user's file or directory that is that module, and that the check's `files` does not list."""
ONLY_FOR_CHECKS = "only_for_checks"
"""An operator lacked it, and it is of the check packages."""


class CheckResult(Struct, frozen=True, kw_only=True):
    """One row of a report."""

    name: str
    status: Status
    device: str = "cpu"
    reason: str = ""
    """Why it failed or was skipped; for a pass, anything that qualifies it."""
    seconds: float = 0.0
    metrics: dict[str, Any] = {}
    output: str = ""
    """The end of what a failed check printed."""
    kind: Literal["check", "contents", "baseline"] = "check"
    """One of the profile's checks; the comparison of an install with the profile; or that with an earlier report."""
    missing_libraries: tuple[str, ...] = ()
    """The shared libraries for want of which it failed."""
    missing_apt: tuple[str, ...] = ()
    """The Debian packages that have those, where there are any."""
    missing_module: str | None = None
    """The Python module for want of which it failed, with all its dots."""

    @property
    def is_in_table(self) -> bool:
        """Whether it is a cell in a table of operator by type."""
        return "table" in self.metrics

    @property
    def lacks_check_packages(self) -> bool:
        """Whether it was skipped for want of those. Unlike an absent device, that leaves the report unverified."""
        return _LACKS_PACKAGES in self.metrics

    @property
    def outcome(self) -> Outcome:
        """Its status; but an operator that was skipped for want of a kernel is `not implemented`."""
        return "not implemented" if self.metrics.get("outcome") == "not implemented" else self.status


def in_table(row: CheckResult, table: str, operator: str, dtype: str, outcome: Outcome) -> CheckResult:
    """`row` as a cell of a table. The format has three statuses, so what is not implemented counts as skipped."""
    row = replace(row, metrics={"table": table, "operator": operator, "dtype": dtype, "outcome": outcome} | row.metrics)
    if outcome == "not implemented":
        return replace(row, status="skipped", reason=f"not implemented: {row.reason}")
    return replace(row, status=outcome)


def lacking_check_packages(row: CheckResult) -> CheckResult:
    """A skipped row, marked as one that would have run with the check packages."""
    return replace(row, metrics=row.metrics | {_LACKS_PACKAGES: True})


class Difference(Struct, frozen=True):
    """A file that two builds of one lock do not agree on."""

    path: str
    how: str
    step: str


class Report(Struct, frozen=True, kw_only=True):
    """The verdict on one image or interpreter."""

    format: int = FORMAT
    profile: str
    image: str | None
    """The image's ID; None for an interpreter on the host."""
    digest: str | None = None
    """The digest of the image's manifest: unlike its ID, the same on any engine and in any registry."""
    tag: str | None = None
    ok: bool
    """No row failed."""
    verified: bool
    """No row failed or lacked the check packages, and at least one of the profile's checks passed."""
    reused: bool = False
    """The checks were not run again, because nothing that they depend on has changed."""
    devices: tuple[str, ...] = ()
    """The accelerators that the checks had."""
    checks: tuple[CheckResult, ...] = ()
    differences: tuple[Difference, ...] | None = None
    """With --check-reproducible: what a second build did differently."""
    checks_only: bool = False
    """With --checks-only: what is installed was not compared with the profile."""

    @property
    def own_checks(self) -> tuple[CheckResult, ...]:
        """The rows of the profile's checks: all but `contents` and `baseline`."""
        return tuple(check for check in self.checks if check.kind == "check")

    def count(self, status: Status) -> int:
        return sum(check.status == status for check in self.checks)

    @property
    def state(self) -> State:
        if self.verified:
            return "verified"
        return "unverified" if self.ok else "failed"

    def require(self, *devices: str) -> None:
        """--require: raise a MachineError unless checks ran on each of these devices."""
        for error in self.unmet(devices):
            raise error

    def unmet(self, devices: Iterable[str]) -> list[MachineError]:
        """An error for each of these devices on which no check ran."""
        errors = []
        for name in dict.fromkeys(known_devices(devices)):
            rows = [check for check in self.own_checks if check.device == name]
            if all(check.status == "skipped" for check in rows):
                why = rows[0].reason if rows else "the profile has no check for it"
                errors.append(MachineError(f"--require {name}: no check ran on it: {why}"))
        return errors

    def unchecked(self) -> MachineError | None:
        """The error for checks that had to run and did not: those that lacked the check packages, or all of them."""
        lacking = [check for check in self.own_checks if check.lacks_check_packages]
        if not lacking:
            return self.nothing_checked()
        return MachineError(f"{counted(len(lacking), 'check')} of {self.profile} did not run: {lacking[0].reason}")

    def nothing_checked(self) -> MachineError | None:
        """The error for a profile that has checks, none of which could run."""
        if not self.own_checks or any(check.status != "skipped" for check in self.own_checks):
            return None
        why = self.own_checks[0].reason
        return MachineError(f"nothing was checked, since no check of {self.profile} can run: {why}")


class Verification(NamedTuple):
    """The result of `verify`. It has succeeded if the report is `ok` and there are no errors."""

    report: Report
    errors: list[EnvgenError]
    """Of checks that had to run and did not, and of a report file that could not be written."""


def make_report(profile: str, image: str | None, checks: Iterable[CheckResult], devices: Iterable[str] = ()) -> Report:
    checks = tuple(checks)
    ok = all(check.status != "failed" for check in checks)
    has_passed = any(check.status == "passed" and check.kind == "check" for check in checks)
    verified = ok and has_passed and not any(check.lacks_check_packages for check in checks)
    return Report(profile=profile, image=image, ok=ok, verified=verified, devices=tuple(devices), checks=checks)
