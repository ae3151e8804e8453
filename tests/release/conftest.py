"""These tests hold envgen to what its first release promised, so they use only commands and documented names."""

import shutil
from pathlib import Path

import pytest

RELEASE = "cfb9182"
STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def no_settings_of_the_user(tmp_path, tmp_path_factory, monkeypatch):
    """An empty working directory, where no lock stands in for a built-in one, and no configured registry."""
    (config := tmp_path_factory.getbasetemp() / "empty-config.yaml").touch()
    monkeypatch.setenv("ENVGEN_CONFIG", str(config))
    monkeypatch.delenv("ENVGEN_REGISTRY", raising=False)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_store(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ENVGEN_CACHE_DIR", str(path := tmp_path_factory.mktemp("store")))
    return path


@pytest.fixture
def profiles(tmp_path):
    """A copy of the stored profiles, with their locks and files."""
    return Path(shutil.copytree(STORED / "profiles", tmp_path / "profiles", symlinks=True))
