"""What the host's pip and conda configuration says about mirrors, proxies and certificates."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from envgen.errors import InputError
from envgen.files.reading import read_text
from envgen.text.urls import is_url

CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")

_LIMIT = 1_000_000


class Network(Struct, frozen=True):
    """How one package manager reaches its servers, on top of the usual environment variables."""

    proxy: str | None = None
    certificates: tuple[str, ...] = ()
    client_certificate: str | None = None
    insecure_hosts: tuple[str, ...] = ()
    netrc_files: tuple[str, ...] = ()
    logins: tuple[str, ...] = ()
    """URLs with credentials, which then apply to every file on the same host."""


class PipSettings(Struct, frozen=True):
    index: str | None
    extra_indexes: tuple[str, ...]
    find_links: tuple[str, ...]
    no_index: bool
    network: Network


class CondaSettings(Struct, frozen=True):
    mirrors: tuple[str, ...]
    network: Network


def default_pip_index() -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


def pip_settings() -> PipSettings:
    """pip's own order: system, user and environment files, PIP_CONFIG_FILE, and then the variables."""
    import configparser

    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _pip_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(path, limit=_LIMIT))
        except configparser.Error:  # its text quotes the line, which may hold a password
            raise InputError("is not a valid pip configuration", where=path, fix="try `pip config list`") from None
        for name, values in sections.items():
            values |= {key.replace("_", "-"): value for key, value in parser[name].items()} if name in parser else {}
    variables = {key[4:].lower().replace("_", "-"): value for key, value in os.environ.items() if key[:4] == "PIP_"}
    found = sections["global"] | sections["install"] | {key: value for key, value in variables.items() if value}
    index, extras = found.get("index-url") or None, tuple(found.get("extra-index-url", "").split())
    links = [place if is_url(place) else os.path.expanduser(place) for place in found.get("find-links", "").split()]
    proxy = found.get("proxy") or None
    return PipSettings(
        index=index,
        extra_indexes=extras,
        find_links=tuple(place for place in links if is_url(place) or os.path.exists(place)),
        no_index=found.get("no-index", "").lower() in ("1", "true", "t", "yes", "y", "on"),
        network=Network(
            proxy=proxy if proxy is None or is_url(proxy) else f"http://{proxy}",
            certificates=tuple(filter(None, [found.get("cert")])),
            client_certificate=found.get("client-cert") or None,
            insecure_hosts=tuple(found.get("trusted-host", "").split()),
            logins=(*filter(None, [index]), *extras, *links),
        ),
    )


def _pip_files() -> list[Path]:
    import platformdirs

    named, home = os.environ.get("PIP_CONFIG_FILE"), Path.home()
    if named == os.devnull:
        return []
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    system = [*platformdirs.site_config_dir("pip", False, multipath=True).split(os.pathsep), "/etc"]
    user = [home / ".pip", home / ".config/pip", platformdirs.user_config_path("pip", False, roaming=True)]
    directories = [*map(Path, system), *([] if named and os.path.exists(named) else user), Path(sys.prefix)]
    return [directory / name for directory in directories] + ([Path(named)] if named else [])


def conda_settings() -> CondaSettings:
    """The mirrors of conda-forge that .condarc, .mambarc or their variables name."""
    found: dict[str, Any] = {}
    for path in filter(os.path.isfile, _conda_files()):
        try:
            values = yaml.safe_load(read_text(path, limit=_LIMIT))
        except yaml.YAMLError:
            raise InputError("is not valid YAML", where=path, fix="try `conda config --validate`") from None
        found |= {key: value for key, value in values.items() if value is not None} if isinstance(values, dict) else {}
    for key in ("channel_alias", "ssl_verify", "channels"):
        if value := os.environ.get(f"CONDA_{key.upper()}") or os.environ.get(f"MAMBA_{key.upper()}"):
            found[key] = value.split(",") if key == "channels" else value

    def table(key: str) -> dict[str, Any]:
        return found[key] if isinstance(found.get(key), dict) else {}

    roots = [table("custom_channels").get("conda-forge"), found.get("channel_alias")]
    named = [url for url in map(str, found.get("channels", [])) if is_url(url) and "conda-forge" in url]
    urls = [*table("mirrored_channels").get("conda-forge", []), *named]
    urls += [f"{str(root).rstrip('/')}/conda-forge" for root in roots if root]
    mirrors = tuple(dict.fromkeys(os.path.expandvars(url).rstrip("/") for url in urls))
    verify = str(found.get("ssl_verify", ""))
    return CondaSettings(
        mirrors=mirrors,
        network=Network(
            proxy=table("proxy_servers").get("https") or table("proxy_servers").get("http"),
            certificates=(verify,) if os.path.exists(verify) else (),
            insecure_hosts=("*",) if verify.lower() in ("false", "no", "0") else (),
        ),
    )


def _conda_files() -> list[Path]:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    prefixes = [Path(os.environ[name]) for name in ("MAMBA_ROOT_PREFIX", "CONDA_ROOT") if os.environ.get(name)]
    if executable := os.environ.get("CONDA_EXE"):
        prefixes.append(Path(executable).parent.parent)
    directories = [Path("/etc/conda"), Path("/var/lib/conda"), *prefixes, config / "conda", home / ".conda", home]
    if active := os.environ.get("CONDA_PREFIX"):
        directories.append(Path(active))
    files = [directory / name for directory in directories for name in (".condarc", "condarc", ".mambarc")]
    return files + [Path(os.environ[name]) for name in ("CONDARC", "MAMBARC") if os.environ.get(name)]


def certificate_files(network: Network) -> list[str]:
    """Every bundle that the host trusts."""
    import ssl

    named = [os.environ.get(name) for name in CA_VARIABLES]
    paths = [ssl.get_default_verify_paths().cafile, *named, *map(os.path.expanduser, network.certificates)]
    return list(dict.fromkeys(path for path in paths if path and os.path.isfile(path)))
