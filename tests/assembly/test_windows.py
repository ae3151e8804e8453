"""`build` of a Windows profile: on the real Linux engine, and through the SDK to a stand-in for a Windows one."""

import base64
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from envgen.files.archives import bytes_entry, tar_bytes
from tests.support import envgen, report_of

IMAGE = "sha256:" + "1" * 64
PROFILE = """
platform: windows/amd64
base: example.org/windows:1
sources: {sdk: {supplied: sdk.zip from its maker}}
builds: {sdk: {steps: [Invoke-Checked make (Get-Jobs)], wheels: 'dist\\*.whl'}}
checks: [{import: ours}]
"""


class WindowsEngine(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        name = url.path.rpartition("/")[2]
        self.server.asked[name] = parse_qs(url.query), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = {
            "version": {"ApiVersion": "1.41"},
            "info": {"OSType": "windows", "Architecture": "x86_64", "MemTotal": 16 << 30},
            "json": [],
            "build": self.server.outcome,
            "create": {"Id": "c0ffee"},
        }.get(name, {})
        data = json.dumps(body).encode()
        self.send_response(200)
        if name == "archive":
            data = tar_bytes([bytes_entry("wheels/ours-1-cp35-none-win_amd64.whl", b"the wheel")])
            self.send_header("X-Docker-Container-Path-Stat", base64.b64encode(b"{}").decode())
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def windows(tmp_path):
    (tmp_path / "ours.yaml").write_text(PROFILE)
    (tmp_path / "sdk.zip").write_text("an archive")
    with ThreadingHTTPServer(("127.0.0.1", 0), WindowsEngine) as server:
        server.asked, server.outcome = {}, {"aux": {"ID": IMAGE}}
        env = {
            "DOCKER_HOST": f"tcp://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
            "DOCKER_TLS_VERIFY": None,
        }
        server.options = {"cwd": tmp_path, "env": env | {"ENVGEN_CACHE_DIR": tmp_path / "store"}}
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_a_linux_engine_is_refused_before_anything_is_fetched(engine, tmp_path):
    done = envgen("build", "tf-1.6-windows", cwd=tmp_path, env={"ENVGEN_CACHE_DIR": tmp_path / "store"}, code=3)
    assert "needs an engine that runs Windows containers" in done.stderr
    assert not list(tmp_path.glob("*.lock")) + list(tmp_path.glob("store/blobs/*"))


def test_the_dockerfile_is_sent_and_the_wheel_is_copied_out(windows, tmp_path):
    report = report_of("build", "ours.yaml", "--set", "sdk=sdk.zip", "--jobs", "3", **windows.options)
    assert (report["image"], report["ok"], report["verified"]) == (IMAGE, True, False)
    assert "verify --python" in report["checks"][0]["reason"]
    assert (tmp_path / "dist/ours-1-cp35-none-win_amd64.whl").read_bytes() == b"the wheel"
    query, context = windows.asked["build"]
    assert (query["memory"], json.loads(query["buildargs"][0])["JOBS"]) == ([str(12 << 30)], "3")
    with tarfile.open(fileobj=io.BytesIO(context)) as sent:
        dockerfile = sent.extractfile("Dockerfile").read().decode()
        copied = [line.split()[1] for line in dockerfile.splitlines() if line.startswith("COPY")]
        assert copied == ["envgen/windows.ps1", "envgen/files/1/sdk.zip"]
        assert set(copied) < set(sent.getnames())
    assert windows.asked["archive"][0]["path"] == ["C:\\wheels"]
    assert windows.asked["tag"][0]["repo"] == ["envgen/ours"]
    assert "c0ffee" in windows.asked  # the container was removed


def test_a_missing_file_or_a_failed_step_leaves_no_tag(windows, tmp_path):
    assert "sdk.zip from its maker" in envgen("build", "ours.yaml", code=2, **windows.options).stderr
    windows.outcome = {"error": "The command 'powershell' returned a non-zero code: 1"}
    envgen("build", "ours.yaml", "--set", "sdk=sdk.zip", code=4, **windows.options)
    assert "tag" not in windows.asked
    assert not (tmp_path / "dist").exists()
