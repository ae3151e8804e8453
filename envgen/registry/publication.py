"""What is published beside an image: its verdict, its lock, and enough to tell it from every other image.

It travels as a tiny image of its own, so that any registry can hold it and any tool can copy it.
"""

from __future__ import annotations

import gzip
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from envgen.engine.client import Engine
from envgen.engine.loading import load_image
from envgen.engine.registry import RegistryError
from envgen.files.archives import bytes_entry, tar_bytes
from envgen.files.formats import format_of
from envgen.files.hashing import value_hash
from envgen.image import history
from envgen.image.identity import image_key
from envgen.image.manifest import blob_of
from envgen.image.value import ROLE_LABEL, Image
from envgen.local.files import LocalFiles
from envgen.lock.entry import Entry, Sha256
from envgen.profile.keys import Profile, Source
from envgen.store import Store
from envgen.store.records import Layer
from envgen.verify.report import Report

FORMAT = 1
REPORT_LABEL = "envgen.report"
VERDICT_LABEL = "envgen.verdict"


class Publication(Struct, frozen=True, kw_only=True):
    """The content of a report image. This is a stored format."""

    format: int = FORMAT
    inputs: Sha256
    """The hash of the image's inputs, which is its tag."""
    keys: tuple[Sha256, ...]
    """Every key that it is published under: `inputs`, and those for locks that are not complete."""
    fingerprint: Sha256
    digest: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
    report: Report
    entry: Entry

    def with_digest(self, digest: str) -> Publication:
        return replace(self, digest=digest, report=replace(self.report, digest=digest))


def open_key(profile: Profile, entry: Entry | None, files: LocalFiles) -> str:
    """The key of an image apart from its source pins; with no `entry`, apart from its whole lock.

    It leaves out where a supplied file lies, so that someone without that file arrives at the same key.
    """
    sources = {
        name: Source(supplied=source.supplied, into=source.into, unpack=source.unpack) if source.supplied else source
        for name, source in profile.sources.items()
    }
    bare = Entry(route=profile.route, platform=profile.platform, inputs="")
    known = bare
    if entry:
        known = replace(bare, base=entry.base, packages=entry.packages, downloads=entry.downloads, models=entry.models)
    return image_key(replace(profile, sources=sources), known, files.hash, "any sources" if entry else "any lock")


def gist_of(report: Report) -> str:
    """A hash of what a verdict says, without its timings and measurements."""
    return value_hash(report.state, [(check.name, check.device, check.status) for check in report.checks])


def carrier_of(publication: Publication, platform: str) -> tuple[bytes, bytes]:
    """The config and the compressed layer of the image that carries `publication`."""
    image, tar = _carrier(publication, platform)
    return image.config(), gzip.compress(tar, mtime=0)


def load_publication(publication: Publication, platform: str, store: Store, engine: Engine) -> str:
    """Give the engine the image that carries `publication`. Returns its ID."""
    image, tar = _carrier(publication, platform)
    with store.scratch() as scratch:
        aside = Store(scratch)  # so that the layer does not stay in the real one
        with aside.writer() as blob:
            blob.write(tar)
        return load_image(engine, aside, image)


def _carrier(publication: Publication, platform: str) -> tuple[Image, bytes]:
    """An image that has `publication` in a label and as /report.json, and its one layer."""
    text = msgspec.json.encode(publication)
    labels = {ROLE_LABEL: "report", VERDICT_LABEL: publication.report.state, REPORT_LABEL: text.decode()}
    tar = tar_bytes([bytes_entry("report.json", text)])
    layer = Layer(blob_of(tar).digest.removeprefix("sha256:"), len(tar), history.REPORT)
    return Image.of([layer], platform, {"Labels": labels}), tar


def read_publication(image: Image, reference: str, key: str) -> Publication:
    """The publication in a pulled report, which must be one for `key`."""
    text = image.labels.get(REPORT_LABEL, "")
    try:
        if (version := format_of(text)) != FORMAT:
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
