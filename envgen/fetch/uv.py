"""Running uv, which reads package indexes itself, with pip's proxy and certificates."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from envgen.fetch.fetcher import Fetcher
from envgen.fetch.settings import certificate_files
from envgen.store.directory import UV_CACHE
from envgen.text.credentials import public, without_login

# uv learns an sdist's dependencies by running its setup.py on the host: somebody else's code, under the wrong Python.
# This file ends any such process as it starts, and the caller reads the sdist instead.
_REFUSE_BUILDS = "import os\nos._exit(1)\n"


def run_uv(arguments: Sequence[str], directory: Path, fetcher: Fetcher) -> subprocess.CompletedProcess[str]:
    """Run it in `directory`, which is scratch space that only this user can read."""
    (directory / "sitecustomize.py").write_text(_REFUSE_BUILDS)
    insecure = [f"--allow-insecure-host={host}" for host in fetcher.pip.network.insecure_hosts]
    offline = ["--offline"] if fetcher.offline else []
    return subprocess.run(
        [find_uv_bin(), *arguments, f"--cache-dir={cache_directory(directory, fetcher)}", *insecure, *offline],
        cwd=directory,
        env=_environment(fetcher, directory),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def cache_directory(scratch: Path, fetcher: Fetcher) -> Path:
    """uv keeps logins out of its cache, but not the rest of a URL. The store must hold no token, as CI uploads it."""
    profile = fetcher.profile
    has_tokens = any(without_login(url) != public(profile.public(url)) for url in fetcher.pip.network.logins)
    return scratch / "cache" if has_tokens else fetcher.store.directory(UV_CACHE)


def _environment(fetcher: Fetcher, directory: Path) -> dict[str, str]:
    """The proxy goes in variables, where other users of the machine cannot see its password."""
    pip = fetcher.pip
    bundle = b"\n".join(Path(path).read_bytes() for path in certificate_files(pip.network))
    (directory / "ca.pem").write_bytes(bundle)
    values = {
        "UV_HTTP_TIMEOUT": os.environ.get("ENVGEN_HTTP_TIMEOUT", "").partition(".")[0].lstrip("0"),
        "UV_NO_WRAP": "1",
        "UV_NO_SYSTEM_CONFIG": "1",
        "XDG_CONFIG_HOME": str(directory),  # the user's uv.toml must not change what a profile means
        "SSL_CERT_FILE": str(directory / "ca.pem") if bundle else None,
        "SSL_CLIENT_CERT": pip.network.client_certificate,
        "HTTP_PROXY": pip.network.proxy,
        "HTTPS_PROXY": pip.network.proxy,
        "PYTHONPATH": str(directory),
    }
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("UV_")}
    return inherited | {key: value for key, value in values.items() if value}
