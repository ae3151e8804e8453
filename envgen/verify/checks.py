"""From a profile's checks to the rows of its report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from envgen import progress
from envgen.data.frameworks import ALL, frameworks
from envgen.data.paths import PROBES
from envgen.files.archives import TarEntry, path_entries
from envgen.profile.keys import Check, Profile
from envgen.tasks.threads import gather, spawn
from envgen.text.wording import counted
from envgen.verify.check_packages import CheckTargets
from envgen.verify.commands import run_command, script_files, script_paths
from envgen.verify.probing import Job, run_jobs
from envgen.verify.report import CheckResult
from envgen.verify.target import Target
from envgen.verify.unlisted import with_unlisted_file

Rows = dict[tuple[int, int], CheckResult]
"""By the number of the check, and of the row within it."""


def run_checks(
    profile: Profile, target: Target, targets: CheckTargets | None = None, as_written: Profile | None = None
) -> list[CheckResult]:
    """Commands and scripts run in order; imports and operators run beside them, unless they would share a device.

    `targets` has the target as each check is to see it: with the check packages, or without. If the checks' files
    are copies, the profile `as_written` has the places of the user's own.
    """
    targets, as_written = targets or CheckTargets(lambda check: target), as_written or profile
    seen_by = targets.target_for
    checks = dict(enumerate(profile.checks))
    commands = {number: check for number, check in checks.items() if check.command or check.script}
    by_package: dict[tuple[str, Target], dict[int, Check]] = defaultdict(dict)
    for number, check in checks.items():
        if number not in commands:
            module = check.module or frameworks()[check.framework or ""].module
            by_package[module.partition(".")[0], seen_by(check)][number] = check
    scripts = {number: script_paths(check, profile) for number, check in commands.items() if check.script}

    def files() -> Iterator[TarEntry]:
        yield from path_entries(PROBES, "envgen_probes")
        for number, paths in scripts.items():
            yield from script_files(paths, f"script-{number}")

    def run_commands() -> Rows:
        rows = {}
        for number, check in commands.items():
            skipped = _skipped(_only_job(check), seen_by(check))
            rows[number, 0] = skipped or run_command(check, f"script-{number}", seen_by(check))
        return rows

    def run_probes() -> Rows:
        rows: Rows = {}
        for (_, seen), group in by_package.items():
            rows |= _probe({number: one for number, one in group.items() if not one.reference}, profile, seen)
            for number, check in group.items():
                if check.reference:
                    found = _own_rows(check, f"catalogue-{number}", profile, target, targets)
                    rows |= {(number, row): result for row, result in enumerate(found)}
        return rows

    with progress.task(f"run {counted(len(checks), 'check')}"):
        target.put(files())
        if target.access.present:
            probe_rows = run_probes()
            command_rows = run_commands()
        else:
            probe_rows, command_rows = gather([spawn(run_probes), spawn(run_commands)])
    rows = probe_rows | command_rows
    ordered = [(rows[key], as_written.checks[key[0]]) for key in sorted(rows)]
    results = targets.marked(with_unlisted_file(row, check, as_written) for row, check in ordered)
    for row in results:
        progress.output(f"{row.status}: {row.name} on {row.device}. {row.reason}\n{row.output}".rstrip())
    return results


def _probe(checks: dict[int, Check], profile: Profile, target: Target) -> Rows:
    """The rows of the `import` and built-in `op` checks of one top-level package."""
    rows: Rows = {}
    runnable = {}
    for number, check in checks.items():
        if check.op and frameworks()[check.framework or ""].is_in_catalogue(check.op):
            for row, result in enumerate(_table_rows(check, f"catalogue-{number}", profile, target)):
                rows[number, row] = result
            continue
        for row, job in enumerate(_jobs(check, profile)):
            if skipped := _skipped(job, target):
                rows[number, row] = skipped
            else:
                runnable[number, row] = job
    results = run_jobs(list(runnable.values()), f"probe-{min(checks)}", target) if runnable else []
    return rows | dict(zip(runnable, results, strict=True))


def _table_rows(check: Check, folder: str, profile: Profile, target: Target) -> list[CheckResult]:
    """Those of a built-in operator that is checked type by type."""
    from envgen.verify.catalogue.running import catalogue_rows

    return catalogue_rows(check, _absences(check, profile, target), folder, target)


def _own_rows(check: Check, folder: str, profile: Profile, target: Target, targets: CheckTargets) -> list[CheckResult]:
    from envgen.verify.own.running import own_rows

    where = profile.where("checks", check.op or "")
    return own_rows(check, _absences(check, profile, target), folder, target, where, targets)


def _absences(check: Check, profile: Profile, target: Target) -> dict[str, str | None]:
    """For each device of an op, why it cannot run there."""
    return {device: _why_absent(device, check, target) for device in _devices(check, profile)}


def _only_job(check: Check) -> Job:
    return Job(check, check.title, check.needs or "cpu")


def _jobs(check: Check, profile: Profile) -> list[Job]:
    """One job for an import; for an op, one for each trial on each device."""
    if check.module:
        return [_only_job(check)]
    if check.op != ALL:
        return _trial_jobs(check, profile, None)
    table = check.name or check.framework
    each = [replace(check, op=op, name=f"{table} {op}") for op in frameworks()[check.framework or ""].ops]
    return [job for one in each for job in _trial_jobs(one, profile, table)]


def _trial_jobs(check: Check, profile: Profile, table: str | None) -> list[Job]:
    from envgen.verify.ops import trials

    return [
        Job(check, f"{check.title} {trial.label}".strip(), device, trial, table)
        for trial in trials(check)
        for device in _devices(check, profile)
    ]


def _devices(check: Check, profile: Profile) -> list[str]:
    """Where an op is to run. One of the profile's own that needs a device may have no code for any other."""
    usable = frameworks()[check.framework or ""].devices
    if check.reference and check.needs and check.needs in ("cpu", *usable):
        return [check.needs]
    named = dict.fromkeys([*profile.devices, check.needs])
    return ["cpu", *(name for name in named if name and name in usable)]


def _why_absent(device: str, check: Check, target: Target) -> str | None:
    """Why the check cannot run on a device; None if it can."""
    return target.access.absent.get(device) or target.access.absent.get(check.needs or "")


def _skipped(job: Job, target: Target) -> CheckResult | None:
    """The row for a job whose device is absent; None if it can run."""
    why = _why_absent(job.device, job.check, target)
    return CheckResult(name=job.name, status="skipped", device=job.device, reason=why) if why else None
