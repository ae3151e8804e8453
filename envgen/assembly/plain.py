"""`build --plain`: the standalone Dockerfile, which downloads for itself, with the host's mirrors but no password."""

from __future__ import annotations

import re
from pathlib import Path

import certifi

from envgen import progress
from envgen.api.session import Session
from envgen.debian.sources import MIRROR_VARIABLES, host_mirrors
from envgen.engine.access import PROXY_VARIABLES, host_proxies
from envgen.engine.steps import build_dockerfile
from envgen.errors import MachineError
from envgen.fetch.http import certificate_files
from envgen.files.archives import TarWriter
from envgen.image.identity import INPUTS_LABEL, image_files
from envgen.layers.debian import own_base
from envgen.layers.workshop import Workshop
from envgen.render.dockerfile import DEFAULT_BASE, standalone
from envgen.resolve.current import standing_entry
from envgen.text.credentials import public
from envgen.text.urls import is_url

_LONGEST_CA = 100_000  # Linux allows 128 KiB in one variable


def build_plain(shop: Workshop, key: str, target: str, jobs: int | None) -> str:
    """The image gets the label of its inputs, `key`, which a Dockerfile that anyone may edit cannot claim."""
    shop.files.set_aside(image_files(shop.profile))
    context, arguments = standalone(shop.profile, shop.entry), host_arguments(shop.session)
    if not shop.profile.base and not shop.engine.inspect(DEFAULT_BASE):
        try:
            shop.engine.pull(DEFAULT_BASE, shop.profile.platform)
        except MachineError as error:
            progress.warn(f"{error.cause}\n  starting from the lock's own Debian packages instead")
            arguments["BASE"] = own_base(shop)[1]
    arguments |= {"JOBS": str(jobs)} if jobs else {}
    declared = {
        name: value
        for name, value in arguments.items()
        if name.lower() in PROXY_VARIABLES or re.search(rf"(?m)^ARG .*\b{name}\b", context.dockerfile)
    }
    with shop.store.scratch() as scratch, (scratch / "context.tar").open("w+b") as stream:
        (tar := TarWriter(stream)).add_all(context.entries(context.selections(shop.files)))
        tar.close()
        stream.seek(0)
        standing_entry(shop.profile, shop.store, sources=target == "final")  # local sources went in as they are now
        options = {"target": target, "buildargs": declared, "nocache": shop.no_cache, "labels": {INPUTS_LABEL: key}}
        with progress.task("build the standalone Dockerfile"):
            return build_dockerfile(shop.engine, stream, (), **options)


def host_arguments(session: Session) -> dict[str, str]:
    """The build arguments that make a standalone Dockerfile download as this host does."""
    fetcher = session.fetcher
    networks = [fetcher.http(kind).network for kind in ("pip", "conda", "apt")]
    proxy = next(filter(None, (network.proxy for network in networks)), "")
    wanted = {
        **dict.fromkeys(["http_proxy", "https_proxy"], proxy),
        **host_proxies(session),
        **{
            name.removeprefix("ENVGEN_"): next(iter(host_mirrors(archive)), "")
            for archive, name in MIRROR_VARIABLES.items()
        },
        "CONDA_MIRROR": next(iter(fetcher.conda.mirrors), ""),
        "PIP_INDEX_URL": fetcher.pip.index or "",
        "PIP_EXTRA_INDEX_URL": " ".join(fetcher.pip.extra_indexes),
        "PIP_FIND_LINKS": " ".join(filter(is_url, fetcher.pip.find_links)),
        "PIP_TRUSTED_HOST": " ".join(fetcher.pip.network.insecure_hosts),
        "EXTRA_CA": _extra_certificates([path for network in networks for path in certificate_files(network)]),
    }
    arguments = {}
    for name, value in wanted.items():
        # Build arguments are recorded in the image's history.
        text = public(value) if name != "EXTRA_CA" else value
        text = text.rpartition("@")[2] if name.lower() in PROXY_VARIABLES else text
        if text != value:
            progress.warn(f"{name} goes to the build without its login; build without --plain to use that")
        if text:
            arguments[name] = text
    return arguments


def _extra_certificates(paths: list[str]) -> str:
    """The host's certificates that are not in the public bundle."""

    def certificates(path: str) -> list[str]:
        pattern = r"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----"
        return re.findall(pattern, Path(path).read_text(errors="replace"))

    known = {"".join(text.split()) for text in certificates(certifi.where())}
    extra = dict.fromkeys(
        text for path in dict.fromkeys(paths) for text in certificates(path) if "".join(text.split()) not in known
    )
    # A system bundle has its retired public roots first and the site's own last.
    chosen: list[str] = []
    for text in reversed(extra):
        if sum(map(len, chosen)) + len(text) < _LONGEST_CA:
            chosen.insert(0, text)
    return "\n".join(chosen)
