"""No archive, wheel or link can write outside its target."""

import io
import random
import tarfile
import zipfile

import pytest

from envgen.errors import InputError
from envgen.files import archives
from envgen.files.archives import TarWriter, source_entries
from envgen.image.wheel_files import Wheel, opened_wheel
from envgen.lock.entry import Package
from tests.servers import wheel


def install_wheel(path, tar):
    python = Package(kind="conda", name="python", version="3.7.5", stage="python", file="p", size=0, sha256="")
    with opened_wheel(Wheel(path.name, path), python) as opened:
        opened.write(tar)


def make_tar(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, kind, target in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.uid = kind, target, 501
            tar.addfile(info)
    return path


def names(path):
    return [info.name for info, _ in source_entries(path, path.name, "src")]


@pytest.mark.parametrize(
    "members",
    [
        [("../up", tarfile.REGTYPE, "")],
        [("/etc/passwd", tarfile.REGTYPE, "")],
        [("a/link", tarfile.SYMTYPE, "/etc"), ("a/link/passwd", tarfile.REGTYPE, "")],
        [("a/hard", tarfile.LNKTYPE, "../../etc/passwd")],
    ],
)
def test_a_tar_that_leads_outside_is_refused(tmp_path, members):
    with pytest.raises(InputError, match=r"^evil\.tgz: .*(outside|through the link)"):
        names(make_tar(tmp_path / "evil.tgz", *members))


def test_only_a_single_top_directory_is_dropped(tmp_path):
    one = make_tar(tmp_path / "one.tgz", ("./top/a", tarfile.REGTYPE, ""), ("top/dev", tarfile.CHRTYPE, ""))
    two = make_tar(tmp_path / "two.tgz", ("top/a", tarfile.REGTYPE, ""), ("b", tarfile.REGTYPE, ""))
    assert (names(one), names(two)) == (["src/a"], ["src/top/a", "src/b"])


def test_a_zip_that_leads_outside_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "evil.zip", "w") as archive:
        archive.writestr("a\\..\\..\\up", "")
    with pytest.raises(InputError, match="outside"):
        names(tmp_path / "evil.zip")


def test_a_size_past_the_limit_is_refused_from_the_header(tmp_path):
    header = archives.regular("huge", archives.MAX_UNPACKED + 1).tobuf()
    (tmp_path / "bomb.tar").write_bytes(header + bytes(10240))
    with pytest.raises(InputError, match="64 GB"):
        names(tmp_path / "bomb.tar")


def test_a_cut_archive_is_named(tmp_path):
    whole = make_tar(tmp_path / "a.tgz", *[(f"a/{n}", tarfile.REGTYPE, "") for n in range(500)]).read_bytes()
    (tmp_path / "cut.tgz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"cut\.tgz: is damaged"):
        names(tmp_path / "cut.tgz")


@pytest.mark.parametrize(
    "files",
    [
        {"../../../../etc/passwd": ""},
        {"a-1.data/data/../../../x": ""},
        {"a-1.dist-info/entry_points.txt": "[console_scripts]\n../../../bin/sh = a:main\n"},
    ],
)
def test_a_wheel_that_leads_outside_is_refused(tmp_path, files):
    name, content = wheel("a", "1", files=files)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="outside"):
        install_wheel(tmp_path / name, TarWriter(io.BytesIO()))


# After 362 zeros, the first megabyte of zlib's stream inflates to exactly one megabyte.
@pytest.mark.parametrize(("zeros", "noise"), [((1 << 20) + 1, 0), (3 << 20, 1 << 20), (362, 2 << 20)])
def test_a_large_member_of_a_wheel_is_inflated_exactly(tmp_path, zeros, noise):
    name, content = wheel("a", "1")
    data = bytes(zeros) + random.Random(0).randbytes(noise)
    (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / name, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big", data)
    layer = io.BytesIO()
    install_wheel(tmp_path / name, TarWriter(layer))
    layer.seek(0)
    with tarfile.open(fileobj=layer) as tar:
        assert tar.extractfile("opt/conda/lib/python3.7/site-packages/big").read() == data


@pytest.mark.parametrize("size", [1 << 10, 2 << 20])
def test_a_wheel_that_was_damaged_before_it_was_locked_is_refused(tmp_path, size):
    name, content = wheel("a", "1")
    data = random.Random(0).randbytes(size)
    (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / name, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big", data)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(data[500:516], bytes(16)))
    with pytest.raises(InputError, match="Bad CRC-32"):
        install_wheel(tmp_path / name, TarWriter(io.BytesIO()))
