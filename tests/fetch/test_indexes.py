"""Which indexes are asked for a locked pip package. A local server stands in for the library's default."""

import os

import pytest

from envgen import MachineError, load_profile
from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import Package
from envgen.store import Store
from tests.servers import serving, sha256, wheel

NAME, CONTENT = wheel("ours", "1")
PACKAGE = Package(
    kind="pip", name="ours", version="1", stage="image", file=NAME, size=len(CONTENT), sha256=sha256(CONTENT)
)


@pytest.fixture
def default(monkeypatch):
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    with serving() as server:
        server.publish(NAME, CONTENT)
        server.index = f"http://localhost:{server.server_port}/simple"
        monkeypatch.setattr("envgen.fetch.indexes.default_pip_index", lambda: server.index)
        yield server


def fetch(directory, text):
    (directory / "p.yaml").write_text(text)
    fetcher = Fetcher(load_profile(directory / "p.yaml"), Store(directory / "store"))
    try:
        return fetcher.package(PACKAGE).read_bytes()
    finally:
        fetcher.close()


@pytest.mark.parametrize("text", ["index_url: URL", "pip_index: {ours: URL}", "no_index: true"])
def test_t22_the_default_is_not_asked_when_another_place_is_named(tmp_path, default, mirror, text):
    with pytest.raises(MachineError):
        fetch(tmp_path, text.replace("URL", f"{mirror.url}/simple"))
    assert not default.requests


def test_t22_the_default_is_asked_last_and_only_when_the_others_have_answered(tmp_path, default, mirror):
    text = f"index_url: {default.index}\nextra_index_urls: [{mirror.url}/simple]"
    mirror.login = "me:secret"
    with pytest.raises(MachineError, match="401"):
        fetch(tmp_path, text)
    assert not default.requests
    mirror.login = None
    assert fetch(tmp_path, text) == CONTENT
