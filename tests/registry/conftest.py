import subprocess

import pytest

from tests.registries import running_registry
from tests.registry.stand_in import standing_in
from tests.support import program


@pytest.fixture(scope="package")
def registry(engine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as host:
        yield host


@pytest.fixture(scope="package")
def private_registry(engine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("private"), password=True) as host:
        yield host


@pytest.fixture
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVGEN_CACHE_DIR", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture
def stand_in():
    with standing_in() as server:
        yield server


@pytest.fixture(scope="package")
def certificates(tmp_path_factory):
    """A directory with a CA, and a certificate of its own for a server on loopback and for a client."""
    directory = tmp_path_factory.mktemp("certificates")

    def make(name, suffix, *more):
        new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.{suffix}"]
        subprocess.run([program("openssl"), *new, *files, *more], cwd=directory, check=True, capture_output=True)

    make("ca", "crt")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("server", "pem", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("client", "cert", *signed)
    return directory


@pytest.fixture(scope="package")
def guarded_registry(certificates, tmp_path_factory):
    """It has TLS, and wants a client certificate and a password."""
    tls = {
        "certificate": str(certificates / "server.pem"),
        "key": str(certificates / "server.key"),
        "clientcas": [str(certificates / "ca.crt")],
    }
    with running_registry(tmp_path_factory.mktemp("guarded"), password=True, tls=tls) as host:
        yield host
