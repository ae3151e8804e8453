import pytest

from tests.ci.github import GitHub


@pytest.fixture
def github(tmp_path, monkeypatch):
    """The working directory is its repository."""
    (tmp_path / "github").mkdir()
    site = GitHub(tmp_path / "github")
    monkeypatch.chdir(site.repository)
    return site


@pytest.fixture(autouse=True)
def outside_any_workflow(monkeypatch):
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_WORKFLOW_REF"):
        monkeypatch.delenv(name, raising=False)
