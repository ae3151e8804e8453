"""The rows of an `op` check that names operators of a catalogue."""

from __future__ import annotations

from collections.abc import Mapping

from envgen.data.frameworks import ALL, OPINFO, frameworks
from envgen.profile.keys import Check
from envgen.verify.catalogue.operators import operators_of
from envgen.verify.catalogue.opinfo import opinfo_rows
from envgen.verify.catalogue.references import cells_of, reference_rows
from envgen.verify.catalogue.rows import Run
from envgen.verify.report import CheckResult
from envgen.verify.target import Target


def catalogue_rows(check: Check, devices: Mapping[str, str | None], folder: str, target: Target) -> list[CheckResult]:
    """`devices` has the CPU first, and says for each why the check cannot run there, if it cannot."""
    framework = frameworks()[check.framework or ""]
    table = check.name or check.framework or ""
    op, _, pattern = (check.op or "").partition(":")
    rows = []
    if op != OPINFO:
        chosen = [operator for name, operator in operators_of(framework).items() if op in (ALL, name)]
        cells = [] if all(devices.values()) else cells_of(chosen, framework)
        for device, why in devices.items():
            run = Run(check, table, device, f"{folder}-{device}", target)
            rows += [_skipped(check.title, device, why)] if why else reference_rows(run, cells)
    if op in (ALL, OPINFO) and framework.has_opinfo:
        for device in list(devices)[1:] or ["cpu"]:
            run = Run(check, f"{table} OpInfo", device, f"{folder}-opinfo-{device}", target)
            why = devices[device]
            rows += [_skipped(run.table, device, why)] if why else opinfo_rows(run, pattern or "*")
    return rows


def _skipped(name: str, device: str, why: str) -> CheckResult:
    return CheckResult(name=name, status="skipped", device=device, reason=why)
