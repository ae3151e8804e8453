"""Downloads against a mirror that misbehaves."""

import random
import ssl
import subprocess

import pytest

from envgen.fetch import failures
from envgen.fetch.download import Downloader
from envgen.fetch.failures import DownloadError
from envgen.fetch.http import Http
from envgen.fetch.settings import Network
from envgen.store import Store
from envgen.tasks.threads import gather, spawn
from tests.servers import serving, sha256
from tests.support import program

CONTENT = random.Random(0).randbytes(300_000)
HASH = sha256(CONTENT)


@pytest.fixture
def pauses(monkeypatch):
    """The waits between tries, which are noted instead of spent."""
    noted = []
    monkeypatch.setattr(failures, "checkpoint", noted.append)
    return noted


@pytest.fixture
def get(tmp_path, mirror, pauses, monkeypatch):
    monkeypatch.setenv("ENVGEN_HTTP_TIMEOUT", "1")
    mirror.files["/f"] = CONTENT

    def get(*urls, network=None, offline=False):
        store = Store(tmp_path / "store")
        places = urls or [f"{mirror.url}/f"]
        found = Downloader(store).file(Http(network or Network(), offline=offline), places, "f", HASH, len(CONTENT))
        return store.path(found).read_bytes()

    return get


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_transfer_goes_on_from_where_it_was(get, mirror, fault):
    mirror.faults = [fault]
    assert get() == CONTENT
    assert [headers["Range"] for _, headers in mirror.requests] == [None, "bytes=150000-"]


def test_a_mirror_that_ignores_range(get, mirror):
    mirror.faults = ["cut", "ignore range"]
    assert get() == CONTENT


def test_errors_are_retried_with_growing_pauses_and_retry_after_is_honoured(get, mirror, pauses):
    mirror.faults = [(500, {}), (503, {}), (429, {"Retry-After": "7"})]
    assert get() == CONTENT
    assert pauses == [0.25, 0.5, 7]


def test_the_next_run_resumes_after_giving_up(get, mirror, tmp_path):
    mirror.faults = ["cut", *[(500, {})] * 4]
    with pytest.raises(DownloadError, match="500 Internal Server Error"):
        get()
    assert not list(tmp_path.glob("store/blobs/*"))
    assert get() == CONTENT
    assert mirror.requests[-1][1]["Range"] == "bytes=150000-"


def test_wrong_bytes_never_enter_the_store(get, mirror, tmp_path):
    mirror.faults = ["wrong bytes"]
    with pytest.raises(DownloadError, match=f"wrong hash: expected sha256 {HASH}"):
        get()
    assert not [*tmp_path.glob("store/blobs/*"), *tmp_path.glob("store/downloads/*")]


@pytest.mark.parametrize("fault", [(404, {}), "wrong bytes"])
def test_the_next_mirror_is_tried(get, mirror, fault):
    mirror.faults = [fault]
    assert get(f"{mirror.url}/f", f"{mirror.url}/f") == CONTENT


@pytest.mark.parametrize("partial", [b"rubbish", CONTENT, CONTENT + b"more"], ids=["wrong", "whole", "too long"])
def test_any_partial_file_is_recovered_from(get, tmp_path, partial):
    (tmp_path / "store/downloads").mkdir(parents=True)
    (tmp_path / "store/downloads" / HASH).write_bytes(partial)
    assert get() == CONTENT


def test_a_damaged_file_in_the_store_is_fetched_again(get, tmp_path):
    get()
    (tmp_path / "store/blobs" / HASH).write_bytes(bytes(len(CONTENT)))
    assert get() == CONTENT


def test_many_callers_download_once(get, mirror):
    assert gather([spawn(get) for _ in range(4)]) == [CONTENT] * 4
    assert len(mirror.requests) == 1


def test_offline_asks_nobody(get, mirror):
    with pytest.raises(DownloadError, match="--offline"):
        get(offline=True)
    assert mirror.requests == []


def test_logins_come_from_netrc_or_the_url_and_stay_out_of_errors(get, mirror, tmp_path, monkeypatch):
    mirror.login = "me:hunter2"
    with pytest.raises(DownloadError, match="401") as caught:
        get(mirror.url.replace("://", "://me:wrong-secret@") + "/f")
    assert "wrong-secret" not in str(caught.value)
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert get() == CONTENT


def test_the_proxy_variable_is_used(get, mirror, monkeypatch):
    monkeypatch.setenv("http_proxy", mirror.url)
    monkeypatch.setenv("no_proxy", "")
    assert get("http://127.0.0.1:9/f") == CONTENT
    assert mirror.requests[0][1]["Host"] == "127.0.0.1:9"


def test_a_private_ca_is_trusted_once_it_is_named(get, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(lambda socket: context.wrap_socket(socket, server_side=True)) as server:
        server.files["/f"] = CONTENT
        url = server.url.replace("http", "https") + "/f"
        with pytest.raises(DownloadError, match="SSL_CERT_FILE"):
            get(url)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert get(url) == CONTENT
