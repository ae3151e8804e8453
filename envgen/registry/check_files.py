"""Which of the files of a profile's checks a push publishes, for a pull by name to run."""

from __future__ import annotations

import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from envgen import progress
from envgen.data.paths import BUILT_IN_FILES
from envgen.files.archives import tar_bytes
from envgen.files.hashing import value_hash
from envgen.image.manifest import blob_of
from envgen.local.files import LocalFiles
from envgen.profile.export import as_in_image
from envgen.profile.keys import Check, Profile
from envgen.registry.checks import checks_attachment
from envgen.registry.referrers import CHECKS_TYPE, LARGEST_ATTACHMENT, Attachment, Referrers
from envgen.text.wording import first_few
from envgen.verify.verdict import check_files

MOST_BYTES = LARGEST_ATTACHMENT * 9 // 10
"""Of all the files together. The rest is room for the tar's padding and long names."""

_MOST_NAMED = 4


class CheckFiles(NamedTuple):
    """The files of a profile's checks as they now stand. The image's hash covers their names, but not their content."""

    whole: Attachment
    """All that fit."""
    allowed: Attachment
    """Those that this push may publish, which may be none."""

    def to_attach(self, referrers: Referrers, *, signing: bool) -> Attachment | None:
        """Files that were published earlier stay if they are still these, and are otherwise superseded.

        A signed image says so even if it has none, so that nobody can take its files away unnoticed.
        """
        if referrers.holding(self.whole):
            return self.whole
        if (earlier := referrers.latest(CHECKS_TYPE)) is None:
            return self.allowed if signing or self.allowed != _no_files() else None
        if not signing and not referrers.holding(self.allowed) and referrers.has_own_referrers(earlier):
            progress.warn("the checks' files were signed and now are not, so `pull --key` refuses them; add --sign")
        if self.allowed != self.whole and not referrers.holding(self.allowed):
            progress.warn(
                "the checks' files have changed since they were published, so a pull by name no longer runs those\n"
                "  publish them as they are now with --tag or --with-checks"
            )
        return self.allowed


def files_to_publish(profile: Profile, files: LocalFiles, *, with_own: bool) -> CheckFiles | None:
    """None if no check has a file. Without `with_own`, only those that ship with envgen may be published.

    A check's data may not be meant for everyone who gets the image.
    """
    if with_own:
        _warn_of_mounts(profile)
    if not check_files(profile):
        return None
    too_large = _too_large(profile, files)
    if with_own:
        if too_large:
            names = first_few([check.title for check in too_large], _MOST_NAMED)
            limit = progress.size_text(MOST_BYTES)
            progress.warn(f"the checks' files are past the limit of {limit}, so a pull by name cannot run: {names}")
        whole = _attachment(profile, files, lambda check: check not in too_large)
        return CheckFiles(whole, whole)
    with progress.muted():
        whole = _attachment(profile, files, lambda check: check not in too_large)
    return CheckFiles(whole, _attachment(profile, files, lambda check: _is_built_in(check, profile)))


def _attachment(profile: Profile, files: LocalFiles, is_wanted: Callable[[Check], bool]) -> Attachment:
    """Files are filed under the number of their check, so an empty check holds the place of each that is left out."""
    checks = tuple(check if is_wanted(check) else Check() for check in profile.checks)
    return checks_attachment(replace(profile, checks=checks), files) or _no_files()


def _no_files() -> Attachment:
    content = tar_bytes([])
    return Attachment(CHECKS_TYPE, "checks.tar", content, value_hash(blob_of(content).digest))


def _paths(check: Check, profile: Profile) -> list[str]:
    return check_files(replace(profile, checks=(check,)))


def _is_built_in(check: Check, profile: Profile) -> bool:
    paths = _paths(check, profile)
    return bool(paths) and all(any(map(Path(path).is_relative_to, BUILT_IN_FILES)) for path in paths)


def _too_large(profile: Profile, files: LocalFiles) -> list[Check]:
    """The largest checks, without which the files of the others fit."""

    def size(check: Check) -> int:
        selections = [files.selection(path) for path in _paths(check, profile)]
        selected = [selection.origin / item.name for selection in selections for item in selection.items]
        return sum(path.lstat().st_size + 2 * tarfile.BLOCKSIZE for path in selected)

    total, left_out = 0, []
    for check in sorted(profile.checks, key=size):
        total += size(check)
        if total > MOST_BYTES:
            left_out.append(check)
    return left_out


def _warn_of_mounts(profile: Profile) -> None:
    """Those that are writable are for a job's outputs, which checks seldom read."""
    carried = as_in_image(profile).mounts
    staying = [mount.container_path for mount in profile.mounted if mount.text not in carried and not mount.writable]
    if staying and profile.checks:
        progress.warn(
            f"the image does not know of the mounts at {first_few(staying, _MOST_NAMED)}, "
            "so a pull by name runs the checks without them\n  give a check what it reads under its `files`"
        )
