"""What a real scanner finds in our SBOMs."""

import pytest
from msgspec.structs import replace

from envgen import load_profile
from envgen.lock.entry import Package
from envgen.lock.file import current_entry
from envgen.reports.sbom import bill_of_materials
from tests.advisories import Advisory, Grype
from tests.support import SMALL


def locked(kind, name, version, file, stage="image", **more):
    return Package(kind=kind, name=name, version=version, stage=stage, file=file, size=1, sha256="0" * 64, **more)


def deb(name, version, source):
    return locked("apt", name, version, f"pool/main/{source[0]}/{source}/{name}_{version}_amd64.deb", "base")


def conda(name, version, build, **more):
    return locked("conda", name, version, f"linux-64/{name}-{version}-{build}.conda", **more)


# A package, what advisories call it, its version as they count, and the next one.
CASES = [
    (deb("libc6", "2.36-9+deb12u7", "glibc"), "deb", "glibc", "2.36-9+deb12u7", "2.36-9+deb12u8"),
    (deb("zlib1g", "1:1.2.13.dfsg-1", "zlib"), "deb", "zlib", "1:1.2.13.dfsg-1", "1:1.2.13.dfsg-2"),
    (deb("libcap2", "1:2.66-4+b1", "libcap2"), "deb", "libcap2", "1:2.66-4", "1:2.66-4+deb12u1"),
    # By their own versions, these would pass for newer than any fix.
    (deb("bsdutils", "1:2.38.1-5+deb12u1", "util-linux"), "deb", "util-linux", "2.38.1-5+deb12u1", "2.38.1-5+deb12u2"),
    (deb("gcc", "4:12.2.0-3", "gcc-defaults"), "deb", "gcc-defaults", "1.203", "1.204"),
    (conda("pytorch", "2.1.0", "cuda118py310h1234567_0"), "python", "torch", "2.1.0", "2.1.1"),
    (conda("odd", "1.0", "h1234567_0", provides=("inside",)), "python", "inside", "1.0", "1.1"),
    (conda("openssl", "1.1.1k", "h1234567_0"), "cpe", "openssl:openssl", "1.1.1k", "1.1.1l"),
    (conda("python", "3.7.5", "h1234567_0_cpython", stage="python"), "cpe", "python:python", "3.7.5", "3.7.6"),
    (conda("libxml2", "2.9.10", "h1234567_0"), "cpe", "xmlsoft:libxml2", "2.9.10", "2.9.11"),
    (conda("libcurl", "8.1.0", "h1234567_0"), "cpe", "haxx:libcurl", "8.1.0", "8.1.1"),  # its second CPE
    (conda("in-no-table", "4.2", "h1234567_0"), "cpe", "anyone:in-no-table", "4.2", "4.3"),
    (locked("pip", "six", "1.16.0", "six-1.16.0-py2.py3-none-any.whl"), "python", "six", "1.16.0", "1.17.0"),
]


@pytest.fixture(scope="module")
def grype(tmp_path_factory):
    """For each case, one advisory that the next version fixes and one that this version has fixed."""
    advisories = []
    for _, ecosystem, name, version, following in CASES:
        advisories.append(Advisory(f"OPEN-{name}", ecosystem, name, following))
        advisories.append(Advisory(f"FIXED-{name}", ecosystem, name, version))
    return Grype(tmp_path_factory.mktemp("grype"), advisories)


def test_c5_grype_finds_each_planted_advisory_and_none_that_is_fixed(grype):
    profile = load_profile(SMALL)
    entry = replace(current_entry(profile), packages=tuple(case[0] for case in CASES))
    expected = {(f"OPEN-{name}", name if kind == "python" else package.name) for package, kind, name, *_ in CASES}
    assert grype.scan(bill_of_materials(profile, entry)) == expected
