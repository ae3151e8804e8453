"""The profile inside an image that was pulled by name. It is a stranger's, so only the keys that a job needs count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from envgen.engine.client import Engine
from envgen.errors import InputError
from envgen.files.hashing import value_hash
from envgen.host.devices import DeviceChoice
from envgen.image.value import PROFILE_LABEL, Image
from envgen.inventory.carried import carried_entry, carried_settings
from envgen.lock.file import lock_path
from envgen.lock.format import lock_text
from envgen.profile.keys import Build, Check, Profile, Source
from envgen.profile.trust import ADD_TRUST
from envgen.registry.address import Reference
from envgen.registry.carried_keys import profile_of, refusing_unusable
from envgen.registry.checks import CarriedChecks, carried_checks
from envgen.store import Store
from envgen.store.records import TRUSTED
from envgen.verify.chosen import with_only_ops
from envgen.verify.report import CheckResult, Report, make_report
from envgen.verify.verdict import verdict

_KEYS_FOR_RUNNING = ("format", "platform", "devices", "mounts", "workdir", "entrypoint", "cmd", "ports", "user")


class CarriedVerdict(NamedTuple):
    report: Report
    without_files: Sequence[CheckResult] = ()
    """The rows of the checks whose files did not come. With any, the report is not `verified`."""
    chosen: Sequence[Check] = ()
    """The checks that ran in the place of its own, with --op."""


class CarriedProfile:
    """That of `image`, which is in the engine and was asked for as `reference`."""

    def __init__(self, image: Image, reference: Reference, store: Store, engine: Engine) -> None:
        self.name = image.labels.get(PROFILE_LABEL, reference.name)
        self._image = image
        self._reference = reference
        self._store = store
        self._engine = engine
        self._trust_key = value_hash("image", image.fingerprint)

    @property
    def is_trusted(self) -> bool:
        return bool(self._store.recall(TRUSTED, self._trust_key))

    def grant_trust(self) -> None:
        """For this very image. The next one under its tag is a stranger's again."""
        self._store.remember(TRUSTED, self._trust_key, True)

    def needs_files(self) -> bool:
        """Whether any of its checks has a script or data, which are not in the image."""
        with self._checks(None) as checks:
            return bool(checks.skipped)

    def verdict(
        self,
        files: bytes | None,
        devices: DeviceChoice,
        *,
        ops: Sequence[str] = (),
        network: bool = True,
        why_no_files: str = "",
    ) -> CarriedVerdict:
        """Run its checks, with the tar of their `files`. It is not remembered: it says nothing of any profile here.

        `why_no_files` is the reason for the checks that lack theirs, if the registry was not asked for them.
        """
        image, store, engine = self._image, self._store, self._engine
        with self._checks(files) as checks:
            profile = with_only_ops(self._with_its_stack(checks.profile), ops)
            if profile.checks:
                self._require_trust(profile, "has checks that ask to", may_write=False)
            ran = verdict(
                profile,
                image.id,
                store,
                engine,
                devices,
                reuse=False,
                network=network,
                keep=False,
                is_trusted=self.is_trusted,
            )
        missing = [] if ops else [replace(row, reason=why_no_files or row.reason) for row in checks.skipped]
        report = make_report(self.name, image.id, [*ran.checks, *missing], ran.devices)
        # Whoever can delete an attachment must not be able to choose which checks a verdict rests on.
        report = replace(report, verified=report.verified and not missing)
        return CarriedVerdict(report, missing, profile.checks if ops else ())

    def for_running(self) -> Profile:
        """With what `run` needs. Its path is the repository's name, so that it gets a home of its own."""
        keys = {key: self._settings[key] for key in _KEYS_FOR_RUNNING if key in self._settings}
        fix = "upgrade envgen, or start it with `docker run`"
        with self._store.scratch() as directory, refusing_unusable(str(self._reference), fix):
            checks = msgspec.convert(self._settings.get("checks", []), list[dict[str, Any]])
            needed = [check["needs"] for check in checks if check.get("needs") not in (None, "", "cpu")]
            keys["devices"] = [*msgspec.convert(keys.get("devices", []), list[str]), *needed]
            profile = profile_of({**keys, "name": self.name}, directory)
        self._require_trust(profile, "asks to", may_write=True)
        return replace(profile, path=self._reference.repository, places={})

    @cached_property
    def _settings(self) -> dict[str, Any]:
        with refusing_unusable(str(self._reference), "`envgen pull --no-verify` fetches it, and runs nothing"):
            return carried_settings(self._image, self._store, self._engine)

    @contextmanager
    def _checks(self, files: bytes | None) -> Iterator[CarriedChecks]:
        with self._store.scratch() as directory:
            checks = carried_checks(self.name, self._settings, files, directory, str(self._reference))
            # The lines of a file that is about to go would tell the user nothing.
            places = dict.fromkeys(checks.profile.places, str(self._reference))
            yield checks._replace(profile=replace(checks.profile, places=places))

    def _with_its_stack(self, profile: Profile) -> Profile:
        """With the image's lock beside it, and what its builds provide: those say which cards are too new for it."""
        if entry := carried_entry(self._image, self._store, self._engine):
            lock_path(profile).write_text(lock_text([entry]), encoding="utf-8")
            profile = replace(profile, route=entry.route, set_values=entry.set, as_of=entry.as_of)
        with suppress(msgspec.ValidationError):
            sources = msgspec.convert(self._settings.get("sources", {}), dict[str, Source])
            builds = msgspec.convert(self._settings.get("builds", {}), dict[str, Build])
            profile = replace(
                profile,
                sources={name: Source(tag=one.tag, branch=one.branch) for name, one in sources.items()},
                builds={name: Build(sources=one.sources, provides=one.provides) for name, one in builds.items()},
            )
        return profile

    def _require_trust(self, profile: Profile, asks: str, *, may_write: bool) -> None:
        if not profile.mounts or self.is_trusted:
            return
        lines = [
            f"\n  mount {mount.host}{', and write to it' if may_write and mount.writable else ''}"
            for mount in profile.mounted
        ]
        fix = f"{ADD_TRUST}; `envgen pull --no-verify` fetches it, and runs nothing"
        raise InputError(f"{asks}:{''.join(lines)}", where=self._reference, fix=fix)
