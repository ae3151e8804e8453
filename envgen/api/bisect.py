"""`envgen bisect`: the first version of a package, or the first date, at which a check fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.build import BuildOptions, make_image, reusable_image
from envgen.api.session import Session
from envgen.errors import BuildError, InputError, did_you_mean
from envgen.fetch.sources import require_supplied
from envgen.inventory.variants import Attempt
from envgen.local.files import local_files
from envgen.lock.changes import Change, changes
from envgen.lock.entry import Entry, Package
from envgen.lock.file import related_entries
from envgen.profile.keys import Profile
from envgen.resolve.entry import resolve
from envgen.resolve.update import pin_sources
from envgen.resolve.versions import dates_between, package_kind, versions_between, with_version
from envgen.store import Store
from envgen.verify.report import Report
from envgen.verify.verdict import DeviceChoice, verdict

Status = Literal["good", "bad", "skipped"]


class Trial(Struct, frozen=True):
    value: str
    status: Status
    reason: str = ""


class Bisection(Struct, frozen=True, kw_only=True):
    profile: str
    package: str | None
    """None for a search over dates."""
    checks: tuple[str, ...]
    """The checks that pass at the good end and fail at the bad one."""
    last_good: str
    first_bad: str
    untested: tuple[str, ...]
    """What lies between those two, and did not resolve or build. The fault may have come with any of them."""
    changes: tuple[Change, ...]
    trials: tuple[Trial, ...]


def search(count: int, judge: Callable[[int], Status]) -> tuple[int, int]:
    """The last good and first bad of `count` candidates, of which the first is good and the last bad."""
    good, bad, skipped = 0, count - 1, set[int]()
    while True:
        # What cannot be built comes in runs, so take the middle of the longest stretch that has not been tried.
        edges = sorted({good, bad, *(number for number in skipped if good < number < bad)})
        low, high = max(pairwise(edges), key=lambda pair: pair[1] - pair[0])
        if high - low < 2:
            return good, bad
        match judge(number := (low + high) // 2):
            case "good":
                good = number
            case "bad":
                bad = number
            case "skipped":
                skipped.add(number)


def bisect(
    profile: Profile,
    good: str,
    bad: str,
    *,
    package: str | None = None,
    checks: Sequence[str] = (),
    devices: DeviceChoice | None = None,
    store: Store | None = None,
) -> Bisection:
    """Search the versions of `package`, or with none the `as_of` dates. The profile's lock and tag stay as they are."""
    profile, package = _with_checks(profile, checks), None if package == "as_of" else package
    if not profile.platform.startswith("linux/"):
        raise InputError("only Linux profiles can be bisected", where=profile.path)
    require_supplied(profile)
    if package:
        kind, name = package_kind(profile, package), package
        values = Session(profile, store=store).run(lambda one: versions_between(one.fetcher, kind, name, good, bad))
    else:
        values = dates_between(good, bad)
    if len(values) < 2:
        raise InputError("--good and --bad are the same", fix="give one where the checks pass and one where they fail")

    def variant(value: str) -> Profile:
        return with_version(profile, kind, package, value) if package else replace(profile, as_of=value)

    bench = _Bench(variant, package or "as_of", devices or DeviceChoice(), store)
    try:
        bench.judge_ends(values[0], values[-1])
        low, high = search(len(values), lambda number: bench.judge(values[number]))
    finally:
        bench.remove_images()
    return Bisection(
        profile=profile.name,
        package=package,
        checks=tuple(dict.fromkeys(name for name, _ in bench.watched)),
        last_good=values[low],
        first_bad=values[high],
        untested=tuple(values[low + 1 : high]),
        changes=tuple(changes(bench.entries[values[low]], bench.entries[values[high]])),
        trials=tuple(bench.trials),
    )


def _with_checks(profile: Profile, names: Sequence[str]) -> Profile:
    titles = [check.title for check in profile.checks]
    if not titles:
        raise InputError("the profile has no checks to bisect", where=profile.path, fix="add one under `checks`")
    for name in (name for name in names if name not in titles):
        fix = did_you_mean(name, titles) or f"use one of: {', '.join(titles)}"
        raise InputError(f"the profile has no check {name!r}", where="--check", fix=fix)
    return replace(profile, checks=tuple(check for check in profile.checks if not names or check.title in names))


class _Bench:
    """Builds and verifies one variant of the profile after another."""

    def __init__(
        self, variant: Callable[[str], Profile], subject: str, devices: DeviceChoice, store: Store | None
    ) -> None:
        self._variant, self._subject, self._devices, self._store = variant, subject, devices, store
        self._results: dict[tuple[Package, ...], Report | InputError | BuildError] = {}
        self._made: list[str] = []
        self.entries: dict[str, Entry] = {}
        self.trials: list[Trial] = []
        self.watched: list[tuple[str, str]] = []

    def judge_ends(self, good: str, bad: str) -> None:
        """Try both ends, rather than take them on trust, and learn which checks tell them apart."""
        first = self._end(good, "--good")
        if not (passing := {(check.name, check.device) for check in first.checks if check.status == "passed"}):
            why = next((f"{check.name}: {check.reason}" for check in first.checks if check.status == "failed"), "")
            cause = f"no check passes at {self._subject} {good}" + (f" ({why})" if why else "")
            raise InputError(cause, where="--good", fix="give one where the checks pass")
        last = self._end(bad, "--bad")
        failing = [(check.name, check.device) for check in last.checks if check.status == "failed"]
        self.watched = [check for check in failing if check in passing]
        if not self.watched:
            both = f"; {failing[0][0]} fails at both" if failing else ""
            cause = f"no check that passes at {self._subject} {good} fails at {bad}{both}"
            raise InputError(cause, where="--bad", fix="widen the range, or swap --good and --bad")
        self._record(good, first)
        self._record(bad, last)

    def judge(self, value: str) -> Status:
        return self._record(value, self._try(value))

    def remove_images(self) -> None:
        def work(session: Session) -> None:
            for image in self._made:
                session.engine.remove_image(image)

        if self._made:
            Session(store=self._store).run(work)

    def _end(self, value: str, flag: str) -> Report:
        if isinstance(result := self._try(value), Report):
            return result
        result.cause = f"{flag} {value} cannot be tested: {result.cause}"
        raise result

    def _record(self, value: str, result: Report | InputError | BuildError) -> Status:
        if isinstance(result, Report):
            rows = [check for check in result.checks if (check.name, check.device) in self.watched]
            if failed := next((row for row in rows if row.status == "failed"), None):
                trial = Trial(value, "bad", f"{failed.name}: {failed.reason}")
            elif skipped := next((row for row in rows if row.status == "skipped"), None):
                trial = Trial(value, "skipped", f"{skipped.name} did not run: {skipped.reason}")
            else:
                trial = Trial(value, "good")
        else:
            trial = Trial(value, "skipped", " ".join(result.cause.split())[:300])
        self.trials.append(trial)
        progress.note(f"{self._subject} {value}: {trial.status}" + (f" ({trial.reason})" if trial.reason else ""))
        return trial.status

    def _try(self, value: str) -> Report | InputError | BuildError:
        """A fault of the machine's, such as a lost network, says nothing about a version, so that one is raised."""
        progress.note(f"trying {self._subject} {value}")
        try:
            return Session(self._variant(value), store=self._store).run(lambda session: self._verify(session, value))
        except (InputError, BuildError) as error:
            return error

    def _verify(self, session: Session, value: str) -> Report | InputError | BuildError:
        session.hold_store()
        # The first entry comes first, so that everything else stays where it is for as long as it fits.
        related = [*list(self.entries.values())[:1], *related_entries(session.profile)]
        self.entries[value] = entry = pin_sources(session, resolve(session, related), needed=True)
        if entry.packages not in self._results:  # most days change nothing
            options = BuildOptions(locked=True)
            try:
                with local_files(session.profile, session.store) as files:
                    if not (image := reusable_image(session, entry, options, files)):
                        self._made.append(image := make_image(session, entry, options, files, Attempt())[0])
                self._results[entry.packages] = verdict(session, image, self._devices, reuse=False)
            except (InputError, BuildError) as error:
                self._results[entry.packages] = error
        return self._results[entry.packages]
