import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory and an empty store, so that --offline has no index to consult."""
    (directory := tmp_path / "work").mkdir()
    monkeypatch.chdir(directory)
    monkeypatch.setenv("ENVGEN_CACHE_DIR", str(tmp_path / "store"))
    return directory
