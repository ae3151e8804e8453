"""What is published beside an image: its verdict, its lock, and enough to tell it from every other image.

It travels as a tiny image of its own, so that any registry can hold it and any tool can copy it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from envgen.api.session import Session
from envgen.engine.client import MADE_BY
from envgen.engine.registry import RegistryError
from envgen.engine.transfer import Layer, load_image
from envgen.files.archives import TarWriter
from envgen.files.hashing import value_hash
from envgen.image.identity import image_key
from envgen.layers.workshop import CREATED
from envgen.local.files import LocalFiles
from envgen.lock.entry import Entry, Sha256
from envgen.profile.keys import Profile, Source
from envgen.store import Store
from envgen.verify.report import Report

FORMAT = 1
REPORT_LABEL = "envgen.report"
VERDICT_LABEL = "envgen.verdict"

_SETTINGS = (
    *("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Labels"),
    *("ExposedPorts", "Volumes", "StopSignal", "Healthcheck", "OnBuild", "Shell"),
)


class _Header(Struct):
    format: int


class Publication(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    inputs: Sha256
    """The hash of the image's inputs, which is its tag."""
    keys: tuple[Sha256, ...]
    """Every key that it is published under: `inputs`, and those for locks that are not complete."""
    fingerprint: Sha256
    digest: str
    report: Report
    entry: Entry


def fingerprint(inspected: Mapping[str, Any]) -> str:
    """A hash of an image's layers and settings. Unlike its ID or digest, it is the same in any engine and registry."""
    settings = [inspected["Config"].get(key) or None for key in _SETTINGS]
    return value_hash(inspected["Os"], inspected["Architecture"], inspected["RootFS"].get("Layers"), settings)


def open_key(profile: Profile, entry: Entry | None, files: LocalFiles) -> str:
    """The key of an image apart from its source pins; with no `entry`, apart from its whole lock.

    It leaves out where a supplied file lies, so that someone without that file arrives at the same key.
    """
    sources = {
        name: Source(supplied=source.supplied, into=source.into, unpack=source.unpack) if source.supplied else source
        for name, source in profile.sources.items()
    }
    bare = Entry(route=profile.route, platform=profile.platform, inputs="")
    known = replace(bare, base=entry.base, packages=entry.packages) if entry else bare
    return image_key(replace(profile, sources=sources), known, files, "any sources" if entry else "any lock")


def load_publication(session: Session, publication: Publication) -> str:
    """Give the engine the image that carries `publication`, in a label and as /report.json. Returns its ID."""
    text = msgspec.json.encode(publication)
    labels = {MADE_BY: "report", VERDICT_LABEL: publication.report.state, REPORT_LABEL: text.decode()}
    with session.store.scratch() as scratch:
        with (store := Store(scratch)).writer() as blob:
            (tar := TarWriter(blob)).add_bytes("report.json", text)
            tar.close()
        layers = [Layer(blob.sha256, blob.size, "the verification report")]
        return load_image(session.engine, store, layers, session.profile.platform, {"Labels": labels}, CREATED)


def read_publication(inspected: Mapping[str, Any], reference: str, key: str) -> Publication:
    """The publication in a pulled report, which must be one for `key`."""
    text = (inspected["Config"].get("Labels") or {}).get(REPORT_LABEL, "")
    try:
        if (version := msgspec.json.decode(text, type=_Header).format) != FORMAT:
            cause = f"{reference} is report format {version}, and this envgen reads format {FORMAT}"
            raise RegistryError(cause, fix="upgrade envgen")
        publication = msgspec.json.decode(text, type=Publication)
    except (msgspec.DecodeError, RecursionError):
        raise refused(reference, "it is not a report of envgen's") from None
    if key not in publication.keys:
        raise refused(reference, "it is the report of another profile or lock")
    if not publication.report.ok:
        raise refused(reference, "it says that the image failed its checks")
    return publication


def refused(reference: str, why: str) -> RegistryError:
    fix = "something other than envgen has written that tag; build the image, and `envgen push` it again"
    return RegistryError(f"refused {reference}: {why}", fix=fix)
