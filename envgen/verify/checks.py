"""From a profile's checks to the rows of its report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from envgen import progress
from envgen.data.frameworks import frameworks
from envgen.data.paths import PROBES
from envgen.files.archives import TarEntry, path_entries
from envgen.profile.keys import Check, Profile
from envgen.tasks.threads import gather, spawn
from envgen.verify.commands import run_command, script_files, script_paths
from envgen.verify.probing import Job, run_jobs
from envgen.verify.report import CheckResult
from envgen.verify.target import Target

Rows = dict[tuple[int, int], CheckResult]
"""By the number of the check, and of the row within it."""


def run_checks(profile: Profile, target: Target) -> list[CheckResult]:
    """Commands and scripts run in order; imports and operators run beside them, unless they would share a device."""
    checks = dict(enumerate(profile.checks))
    plain = {number: check for number, check in checks.items() if check.command or check.script}
    groups: dict[str, dict[int, Check]] = defaultdict(dict)
    for number, check in checks.items():
        if number not in plain:
            groups[check.module or frameworks()[check.framework or ""].module][number] = check
    scripts = {number: script_paths(check, profile) for number, check in plain.items() if check.script}

    def files() -> Iterator[TarEntry]:
        yield from path_entries(PROBES, "envgen_probes")
        for number, paths in scripts.items():
            yield from script_files(paths, f"script-{number}")

    def commands() -> Rows:
        return {
            (n, 0): _skipped(Job(check, check.title, check.needs or "cpu"), target)
            or run_command(check, f"script-{n}", target)
            for n, check in plain.items()
        }

    def probes() -> Rows:
        return {key: row for group in groups.values() for key, row in _probe(group, profile, target).items()}

    with progress.task(f"run {len(checks)} check{'s' * (len(checks) > 1)}"):
        target.put(files())
        parts = [probes(), commands()] if target.access.present else gather([spawn(probes), spawn(commands)])
    results = [row for _, row in sorted((parts[0] | parts[1]).items(), key=lambda item: item[0])]
    for row in results:
        progress.output(f"{row.status}: {row.name} on {row.device}. {row.reason}\n{row.output}".rstrip())
    return results


def _probe(checks: dict[int, Check], profile: Profile, target: Target) -> Rows:
    jobs = {(n, row): job for n, check in checks.items() for row, job in enumerate(_jobs(check, profile))}
    rows = {key: skipped for key, job in jobs.items() if (skipped := _skipped(job, target))}
    runnable = {key: job for key, job in jobs.items() if key not in rows}
    results = run_jobs(list(runnable.values()), f"probe-{min(checks)}", target) if runnable else []
    return rows | dict(zip(runnable, results, strict=True))


def _jobs(check: Check, profile: Profile) -> list[Job]:
    if check.module:
        return [Job(check, check.title, check.needs or "cpu")]
    from envgen.verify.ops import trials

    usable = frameworks()[check.framework or ""].devices
    devices = ["cpu", *(name for name in dict.fromkeys([*profile.devices, check.needs]) if name and name in usable)]
    return [
        Job(check, f"{check.title} {trial.label}".strip(), device, trial)
        for trial in trials(check)
        for device in devices
    ]


def _skipped(job: Job, target: Target) -> CheckResult | None:
    for device in filter(None, [job.device, job.check.needs]):
        if why := target.access.absent.get(device):
            return CheckResult(name=job.name, status="skipped", device=job.device, reason=why)
    return None
