"""A stranger's checks get only the wheels that the main index gives to anyone."""

import pytest

from envgen.fetch.failures import DownloadError
from envgen.fetch.public_wheels import public_wheels
from envgen.lock.entry import CHECKS, Package
from envgen.store import Store
from tests.servers import serving, sha256, wheel

FILE, CONTENT = wheel("tester", "1")
PACKAGE = Package(
    kind="pip", name="tester", version="1", stage=CHECKS, file=FILE, size=len(CONTENT), sha256=sha256(CONTENT)
)


@pytest.fixture
def store(tmp_path, mirror, monkeypatch):
    """It has the wheel already, as it would from one of the user's own profiles."""
    monkeypatch.setenv("PIP_INDEX_URL", f"{mirror.url}/simple")
    (tmp_path / FILE).write_bytes(CONTENT)
    store = Store(tmp_path / "store")
    store.add(tmp_path / FILE)
    yield store
    store.close()


def refusal(store, offline=False):
    with pytest.raises(DownloadError) as caught:
        public_wheels([PACKAGE], store, offline=offline)
    return str(caught.value)


def test_a_public_wheel_comes_once_and_is_then_there_offline(store, mirror):
    mirror.publish(FILE, CONTENT)
    assert "--offline" in refusal(store, offline=True)
    for offline in (False, True):
        assert [path.read_bytes() for path in public_wheels([PACKAGE], store, offline=offline)] == [CONTENT]
    assert [path for path, _ in mirror.requests] == ["/simple/tester/", f"/files/{FILE}"]


def test_neither_the_store_nor_another_place_of_the_users_will_do(store, mirror, tmp_path, monkeypatch):
    with serving() as private:
        private.publish(FILE, CONTENT)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{private.url}/simple")
        monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
        assert "does not list" in refusal(store) and not private.requests
    mirror.publish(FILE, CONTENT[:-1], hashes={"sha256": PACKAGE.sha256})
    assert f"has another {FILE}" in refusal(store)
    monkeypatch.setenv("PIP_INDEX_URL", tmp_path.as_uri())
    assert "no index on a server" in refusal(store)


def test_no_login_is_sent(store, mirror, tmp_path, monkeypatch):
    mirror.publish(FILE, CONTENT)
    mirror.login = "me:secret"
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("PIP_INDEX_URL", f"{mirror.url}/simple".replace("//", "//me:secret@"))
    assert "401" in refusal(store)
    assert not any("Authorization" in headers for _, headers in mirror.requests)
