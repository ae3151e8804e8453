"""The checks of an image that is pulled by name. The image has the profile; the checks' files are attached to it."""

from __future__ import annotations

import io
import os
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from envgen.errors import InputError
from envgen.files.archives import TarEntry, plain_mode, reading, tar_bytes, tar_entries
from envgen.files.hashing import value_hash
from envgen.image.manifest import blob_of
from envgen.local.files import LocalFiles, say_left_out
from envgen.profile.check_packages import keys_for_fetching
from envgen.profile.export import settings_of
from envgen.profile.functions import FUNCTION_KEYS, function_in
from envgen.profile.keys import PATH_KEYS, Profile
from envgen.registry.carried_keys import profile_of, refusing_unusable
from envgen.registry.referrers import CHECKS_TYPE, Attachment
from envgen.text.urls import file_name
from envgen.verify.report import CheckResult
from envgen.verify.verdict import check_files

_KEYS_FOR_CHECKING = ("format", "platform", "devices", "mounts")
_DEPTH = 3  # of a check's file in the tar: NUMBER/KEY/NAME
_NO_FILES = "its files did not come with the image; `envgen push --tag` or --with-checks publishes them, up to 90 MB"
FILES_NOT_FETCHED = "its files are not in the store, and --offline is set; verify or pull the image once without that"

Record = dict[str, Any]


class CarriedChecks(NamedTuple):
    profile: Profile
    """With only what checking needs. It reads nothing but the files that came with the image."""
    skipped: list[CheckResult]
    """The rows of the checks whose files did not come."""


def checks_attachment(profile: Profile, files: LocalFiles) -> Attachment | None:
    """The scripts and data of the profile's checks, if it has any."""
    records = settings_of(profile).get("checks", ())
    places = {
        _place(number, key, file_name(path)): files.selection(path)
        for number, record in enumerate(records)
        for key, path in _paths(record)
    }
    if not places:
        return None
    say_left_out(places.values())
    content = tar_bytes(entry for place, selection in places.items() for entry in selection.entries(place))
    return Attachment(CHECKS_TYPE, "checks.tar", content, value_hash(blob_of(content).digest))


def carried_checks(name: str, settings: Record, tar: bytes | None, directory: Path, reference: str) -> CarriedChecks:
    """`settings` are the keys of the profile in the image at `reference`. The files are written in `directory`."""
    root = directory / "files"
    if tar:
        with reading(reference), tarfile.open(fileobj=io.BytesIO(tar), mode="r:", encoding="utf-8") as archive:
            _unpack(tar_entries(archive, reference), root, reference)
    checks, skipped = [], []
    with refusing_unusable(reference, "upgrade envgen, or add --no-verify"):
        for number, record in enumerate(msgspec.convert(settings.get("checks", []), list[Record])):
            if placed := _placed(record, number, root):
                checks.append(placed)
            else:
                title = record.get("name") or record.get("script") or f"{record.get('framework')} {record.get('op')}"
                skipped.append(CheckResult(name=str(title), status="skipped", reason=_NO_FILES))
        keys = {key: settings[key] for key in _KEYS_FOR_CHECKING if key in settings} | keys_for_fetching(settings)
        profile = profile_of({**keys, "name": name, "checks": checks}, directory)
    # Of the loaded profile, since the loader takes keys in any case, and `..` without looking at links.
    for file in check_files(profile):
        if not _is_within(Path(file), root):
            cause = f"has a check that reads {file!r}, which did not come with the image"
            raise InputError(cause, where=reference, fix="do not use this image unless you know where it is from")
    return CarriedChecks(profile, skipped)


def _paths(record: Record) -> Iterator[tuple[str, str]]:
    """Each local path of a check, with its key."""
    for key in filter(record.get, PATH_KEYS["checks"]):
        for path in record[key] if isinstance(record[key], list) else [record[key]]:
            yield key, str(path)
    for key in FUNCTION_KEYS:
        if function := function_in(str(record.get(key))):
            yield key, function.path


def _place(number: int, key: str, name: str) -> str:
    return f"{number}/{key}/{name}"


def _placed(record: Record, number: int, root: Path) -> Record | None:
    """A check with its files under `root`. None if one of them is not there."""
    placed = dict(record)
    for key in dict(_paths(record)):
        paths = [root / _place(number, key, name) for found, name in _paths(record) if found == key]
        if not all(os.path.exists(path) and _is_within(path, root) for path in paths):
            return None
        relative = [path.relative_to(root.parent).as_posix().replace("${{", "$${{") for path in paths]
        if key in FUNCTION_KEYS and (function := function_in(str(record[key]))):
            placed[key] = str(function._replace(path=relative[0]))
        else:
            placed[key] = relative if isinstance(record[key], list) else relative[0]
    return placed


def _unpack(entries: Iterator[TarEntry], root: Path, reference: str) -> None:
    links = {}
    for info, content in entries:
        path = root / info.name
        if not _is_within(path, root):  # C: and \ mean something on Windows
            raise InputError(f"has a check's file at {info.name!r}, outside its directory", where=reference)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content:
            with path.open("xb") as stream:
                shutil.copyfileobj(content, stream)
            path.chmod(plain_mode(info.mode))
        elif info.isdir():
            path.mkdir(exist_ok=True)
        elif info.issym() and not _would_be_followed(info.name):
            links[path] = info.linkname
    for path, target in links.items():  # last, so that nothing is written through one
        path.symlink_to(target)


def _would_be_followed(link: str) -> bool:
    """A link inside a check's directory stays a link, unless it is that directory's list of files to ignore."""
    parts = link.split("/")
    return len(parts) <= _DEPTH or parts[-1].casefold() == ".dockerignore"


def _is_within(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
