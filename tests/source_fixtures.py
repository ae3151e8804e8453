"""Fixtures for profiles with source builds."""

import functools
import http.server
import shutil
import textwrap
import threading

import pytest

from tests.support import envgen, small_profile


@pytest.fixture
def server(tmp_path):
    """The URL of a web server for the files in tmp_path."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture(scope="session")
def source_tools(tmp_path_factory):
    """A lock with the Debian packages that every source build has, so that they are resolved once."""
    profile = small_profile(tmp_path_factory.mktemp("tools"), "builds: {any: {keep: [/opt]}}")
    envgen("lock", profile)
    return profile.with_suffix(".lock")


@pytest.fixture
def profile_of(tmp_path, source_tools):
    """Makes a small profile in tmp_path from its keys. Without Python, the builder has fewer files to pass over."""

    def make(text, python=False):
        profile = small_profile(tmp_path, text)
        if not python:
            profile.write_text("platform: linux/amd64\n" + textwrap.dedent(text))
        shutil.copy(source_tools, profile.with_suffix(".lock"))
        return profile

    return make
