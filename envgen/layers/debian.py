"""The Debian base, and the layers that add apt packages to a base."""

from __future__ import annotations

import re
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from debian.arfile import ArFile

from envgen import progress
from envgen.data.paths import TEMPLATES
from envgen.engine.client import MADE_BY
from envgen.engine.steps import JOB, copy_out, job
from envgen.engine.transfer import Layer, save_layers
from envgen.errors import InputError
from envgen.files.archives import EPOCH, Entry, TarWriter, reading, symlink, tar_entries
from envgen.image import layout
from envgen.layers.normalise import normalised
from envgen.layers.workshop import Workshop, env_list, names
from envgen.lock.entry import Package

BASE_REPOSITORY = "envgen-base"

_MERGED = {"linux/amd64": ("bin", "sbin", "lib", "lib64"), "linux/arm64": ("bin", "sbin", "lib")}
_NOT_NEEDED_YET = re.compile(r"usr/share/(doc|info|lintian|locale|man|zoneinfo)/")
_EXAMPLE_SOURCES = "usr/share/doc/apt/examples/sources.list"
_INSTALL = f"""export DEBIAN_FRONTEND=noninteractive SOURCE_DATE_EPOCH={EPOCH} PYTHONHASHSEED=0
apt-get install --yes --no-install-recommends --allow-downgrades -o Dir::Etc::SourceList=/dev/null \\
    -o Dir::Etc::SourceParts=/nonexistent -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io {JOB}/*.deb
"""


def base_layers(shop: Workshop) -> list[Layer]:
    """The base with envgen's user: made from locked packages, or the profile's own image."""
    if not shop.base_image:
        return own_base(shop)[0]
    below = list(shop.base_image.layers)

    def add_user() -> list[Layer]:
        with job(shop.engine, shop.image(below), "add the user", " && ".join(layout.ADD_USER), {}) as container:
            return shop.changes(container, below, "the user")

    return below + shop.cached(shop.key("user", below, layout.ADD_USER), add_user)


def own_base(shop: Workshop) -> tuple[list[Layer], str]:
    """Debian from the lock, and its name in the engine, where it outlasts the store because it is slow to make."""
    packages, script = shop.entry.select("apt", "base"), (TEMPLATES / "scripts/configure-base.sh").read_text()
    key = shop.key("base", [package.sha256 for package in packages], script, layout.ADD_USER)
    tag, comment = f"{BASE_REPOSITORY}:{key[:16]}", f"Debian 12, {len(packages)} packages"

    def make() -> list[Layer]:
        found = None if shop.no_cache else shop.engine.inspect(tag)
        if found and (found["Config"].get("Labels") or {}).get("envgen.base") == key + found["RootFS"]["Layers"][-1]:
            return save_layers(shop.engine, shop.store, found["Id"], 0, comment)
        return [_configured(shop, packages, script, comment)]

    layers = shop.cached(key, make)
    if shop.no_cache or not shop.engine.inspect(tag):
        labels = {MADE_BY: "base", "envgen.base": f"{key}sha256:{layers[0].sha256}"}
        settings = {"Env": env_list({"PATH": layout.SYSTEM_PATH}), "Cmd": layout.COMMAND, "Labels": labels}
        shop.engine.tag(shop.load(layers, settings), tag)
    return layers, tag


def _configured(shop: Workshop, packages: Sequence[Package], script: str, comment: str) -> Layer:
    """As debootstrap does: unpack everything so that dpkg can run at all, then let dpkg install it all properly."""
    paths, merged, sources = shop.fetch(packages), _MERGED[shop.profile.platform], [b""]

    def unpack(tar: TarWriter) -> None:
        for name in merged:
            tar.add(symlink(name, f"usr/{name}"))
        for package, path in zip(packages, paths, strict=True):
            for info, content in deb_entries(path, package.file):
                if info.name == _EXAMPLE_SOURCES and content:
                    # apt's own default, so that `apt-get install` works later and the image is the same on any host.
                    sources[0] = b"".join(
                        line + b" main\n" for line in re.findall(rb"(?m)^deb \S+ \S+", content.read())
                    )
                elif not _NOT_NEEDED_YET.match(info.name):
                    info.name = f"usr/{info.name}" if info.name.partition("/")[0] in merged else info.name
                    if info.islnk() and info.linkname.partition("/")[0] in merged:
                        info.linkname = f"usr/{info.linkname}"
                    tar.add(info, content)

    with progress.task(f"make the base: {comment}"), shop.store.scratch() as scratch:
        unpacked = shop.write("Debian, unpacked", unpack)
        inputs: dict[str, Path | bytes] = {f"{one.name}.deb": path for one, path in zip(packages, paths, strict=True)}
        inputs |= {"sources.list": sources[0], "add-user.sh": " && ".join(layout.ADD_USER).encode()}
        image = shop.image([unpacked], {"PATH": layout.SYSTEM_PATH, "JOB": JOB, "SOURCE_DATE_EPOCH": str(EPOCH)})
        # Volumes are plain directories, where dpkg is several times faster than on an overlay.
        with job(shop.engine, image, "configure the base", script, inputs, volumes=["/usr", "/var"]) as container:
            (root,) = copy_out(shop.engine, container, f"{JOB}/root.tar", scratch)
        return shop.write(comment, lambda tar: tar.add_all(normalised(root, EPOCH)))


def apt_layers(shop: Workshop, below: list[Layer], packages: Sequence[Package]) -> list[Layer]:
    """What installing `packages` adds to the Debian system in `below`."""

    def make() -> list[Layer]:
        paths = shop.fetch(packages)
        inputs = {f"{package.name}.deb": path for package, path in zip(packages, paths, strict=True)}
        title = f"apt: {names(packages)}"
        image = shop.image(below, {"PATH": layout.SYSTEM_PATH})
        with progress.task(f"install {title}"), job(shop.engine, image, title, _INSTALL, inputs) as container:
            return shop.changes(container, below, title)

    return shop.cached(shop.key("apt", below, [one.sha256 for one in packages], _INSTALL), make) if packages else []


def deb_entries(path: Path, label: str) -> Iterator[Entry]:
    """The files of a .deb."""
    with path.open("rb") as stream, reading(label):
        members = [member for member in ArFile(fileobj=stream).getmembers() if member.name.startswith("data.tar")]
        if not members:
            raise InputError("is not a Debian package", where=label)
        with tarfile.open(fileobj=members[0], mode="r|*", encoding="utf-8") as tar:  # type: ignore[call-overload]
            yield from tar_entries(tar, label)
