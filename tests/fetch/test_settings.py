"""The user's pip, conda and apt configuration."""

import pytest

from envgen.fetch.debian_mirrors import apt_network, debian_mirrors
from envgen.fetch.settings import conda_settings, pip_settings


def test_pips_file_and_variables(tmp_path, monkeypatch):
    text = "[global]\r\nindex-url = https://a.example/simple\r\nproxy = proxy.example:3128\r\n[install]\r\nextra_index_url =\r\n  https://b.example\r\n  https://c.example\r\n"  # noqa: E501
    (tmp_path / "pip.conf").write_text(text, encoding="utf-8-sig")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    found = pip_settings()
    assert (found.index, found.extra_indexes) == (
        "https://a.example/simple",
        ("https://b.example", "https://c.example"),
    )
    assert found.network.proxy == "http://proxy.example:3128"
    monkeypatch.setenv("PIP_INDEX_URL", "https://d.example")
    assert pip_settings().index == "https://d.example"


@pytest.mark.parametrize(
    "text",
    [
        "channel_alias: https://m.example/cloud/",
        "custom_channels: {conda-forge: 'https://m.example/cloud'}",
        "channels: [defaults, 'https://m.example/cloud/conda-forge/', 'https://m.example/cloud/other']",
        "mirrored_channels: {conda-forge: ['https://m.example/cloud/conda-forge']}",
    ],
)
def test_each_way_that_condarc_names_a_mirror(tmp_path, monkeypatch, text):
    (tmp_path / "condarc").write_text(text)
    monkeypatch.setenv("CONDARC", str(tmp_path / "condarc"))
    assert "https://m.example/cloud/conda-forge" in conda_settings().mirrors


def test_apts_sources_give_debians_mirrors_and_no_others(tmp_path, monkeypatch):
    (tmp_path / "sources.list.d").mkdir()
    (tmp_path / "apt.conf").write_text(f'Dir::Etc "{tmp_path}";\nAcquire::http::Proxy "http://proxy.example:3142";')
    (tmp_path / "sources.list").write_text(
        "# deb http://off.example/debian trixie main\n"
        "deb [arch=amd64] http://m.example/debian/ trixie main contrib\n"
        "deb http://vendor.example/linux/debian bookworm stable\n"
        "deb http://browser.example/deb stable main\n"
        "deb http://m.example/ubuntu jammy main\n"
    )
    (tmp_path / "sources.list.d/a.sources").write_text(
        "Types: deb\nURIs: http://m.example/debian-security\nSuites: trixie-security\nComponents: main\n\n"
        "Types: deb\nEnabled: no\nURIs: http://off.example/debian\nSuites: trixie\nComponents: main\n"
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("ENVGEN_DEBIAN_SNAPSHOTS", "http://s.example")
    assert debian_mirrors("debian", "T") == ["http://m.example/debian", "http://s.example/debian/T"]
    assert debian_mirrors("debian-security", None) == ["http://m.example/debian-security"]
    assert apt_network().proxy == "http://proxy.example:3142"
