"""The source of a Debian package, told from what a lock has."""

import pytest

from envgen import load_profile
from envgen.data.paths import PROFILES
from envgen.debian.source_package import derived_source, stated_source
from envgen.fetch.fetcher import Fetcher
from envgen.lock.file import read_lock
from envgen.resolve.apt import debian_index
from envgen.store import Store
from tests.support import SMALL


@pytest.mark.parametrize(
    ("name", "version", "folder", "expected"),
    [
        ("bash", "5.2.15-2+b13", "pool/main/b/bash", ("bash", "5.2.15-2", False)),
        ("libzstd1", "1.5.4-5", "pool/main/libz/libzstd", ("libzstd", "1.5.4-5", False)),
        (
            "bsdutils",
            "1:2.38.1-5+deb12u99",
            "pool/updates/main/u/util-linux",
            ("util-linux", "2.38.1-5+deb12u99", False),
        ),
        ("comerr-dev", "2.1-1.47.0-2+b2", "pool/main/e/e2fsprogs", ("e2fsprogs", "1.47.0-2", False)),
        ("telnet", "0.17+2.4-2", "pool/main/i/inetutils", ("inetutils", "2:2.4-2", False)),
        ("dmsetup", "2:1.02.185-2", "pool/main/l/lvm2", ("lvm2", "2.03.16-2", False)),
        ("lvm2", "2.03.16-9", "pool/main/l/lvm2", ("lvm2", "2.03.16-9", False)),
        ("dmsetup", "2:1.02.185-9", "pool/main/l/lvm2", ("lvm2", "2:1.02.185-9", True)),
        ("containerd.io", "1.6-1", "dists/bookworm/pool/stable/amd64", ("containerd.io", "1.6-1", True)),
        ("libcudnn8", "8.9-1", ".", ("libcudnn8", "8.9-1", True)),
    ],
)
def test_a_source_is_known_or_said_to_be_assumed(name, version, folder, expected):
    assert derived_source(name, version, f"{folder}/{name}_1_amd64.deb") == expected


def test_no_shipped_lock_has_an_assumed_source():
    entries = [entry for path in PROFILES.glob("*.lock") for entry in read_lock(path).entries if not entry.base]
    sources = {derived_source(one.name, one.version, one.file) for entry in entries for one in entry.select("apt")}
    assert len(sources) > 50 and not any(source.is_assumed for source in sources)


@pytest.mark.slow
def test_no_package_of_todays_debian_gets_a_wrong_source_silently():
    fetcher = Fetcher(load_profile(SMALL), Store())
    try:
        index, _ = debian_index(fetcher, None, refresh=False)
    finally:
        fetcher.close()
    debs = [deb for named in index.named.values() for deb in named]
    assert len(debs) > 60_000
    for deb in debs:
        derived = derived_source(deb.name, deb.version, deb.fields["Filename"])
        stated = stated_source(deb.name, deb.version, deb.fields.get("Source"))
        assert derived == stated or (derived.is_assumed and derived.name == stated.name), deb
