"""`apt` on a base like NVIDIA's or Huawei's: envgen takes what that image's own apt takes, and the real apt judges."""

import os
import posixpath
import re
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from envgen.errors import EnvgenError
from envgen.fetch.fetcher import Fetcher
from envgen.image.base import BaseImage
from envgen.lock.entry import BasePin
from envgen.profile import load_profile
from envgen.resolve.apt import resolve_apt
from envgen.store import Store
from envgen.store.records import Layer, StoredImage
from tests.apt_repositories import below, deb, flat, suite, tar_of
from tests.images import bare_profile
from tests.support import PREFIX, output_of, program, report_of

TOOL = [deb("tool")]
KEYRING = "usr/share/keyrings/cuda-archive-keyring.gpg"
NVIDIA_PINS = """\
Package: nsight-compute
Pin: origin *127.0.0.1*
Pin-Priority: -1

Package: *
Pin: release l=NVIDIA CUDA
Pin-Priority: 600
"""


class Gpg:
    """The real gpg, with keys that are named for who has them. NVIDIA's vouches for itself with SHA-1."""

    def __init__(self, home):
        self.home = home
        for name, kind, digest in [("nvidia", "rsa2048", "SHA1"), ("ubuntu", "ed25519", "SHA512")]:
            self(f"--cert-digest-algo {digest} --quick-generate-key {name} {kind} sign never")
        for name, kind in [("old-rsa", "rsa1024"), ("old-dsa", "dsa2048"), ("parent", "ed25519")]:
            self(f"--quick-generate-key {name} {kind} sign never")
        self(f"--quick-add-key {self.fingerprint('parent')} ed25519 sign never")

    def __call__(self, arguments, content=b""):
        command = [program("gpg"), "--homedir", self.home, "--batch", "--passphrase", "", *arguments.split()]
        return subprocess.run(command, input=content, capture_output=True, check=True).stdout

    def fingerprint(self, name):
        return re.search(rb"fpr:+(\w+)", self(f"--with-colons --list-keys {name}"))[1].decode()

    def inline(self, *names, digest="SHA512"):
        signers = " ".join(f"-u {name}" for name in names)
        return lambda text: {"InRelease": self(f"{signers} --digest-algo {digest} --clearsign", text)}

    def detached(self, *names, armour="--armor"):
        signers = " ".join(f"-u {name}" for name in names)
        return lambda text: {"Release": text, "Release.gpg": self(f"{signers} {armour} --detach-sign", text)}


@pytest.fixture(scope="module")
def gpg():
    with tempfile.TemporaryDirectory() as home:  # short, since the agent's socket is in it
        yield Gpg(home)
        subprocess.run([program("gpgconf"), "--homedir", home, "--kill", "all"], check=True)


class Base:
    """The files of an image, and a server. In a text, URL stands for the server and ROOT for the image's root."""

    def __init__(self, gpg, server):
        self.gpg, self.server = gpg, server
        self.files = {"etc/apt/trusted.gpg.d/ubuntu.gpg": gpg("--export ubuntu"), KEYRING: gpg("--export nvidia")}
        self.files["var/lib/dpkg/status"] = ""
        self.install(deb("dpkg"))
        self.wanted = ["tool"]

    def install(self, package, status="install"):
        self.files["var/lib/dpkg/status"] += f"{package.control}Status: {status} ok installed\n\n"

    def source(self, text, files, name="vendor.list", folder="/vendor"):
        self.files[f"etc/apt/sources.list.d/{name}"] = text
        self.server.files |= below(folder, files)

    def nvidia(self, debs=TOOL, sign=None, options=f"[signed-by=ROOT/{KEYRING}]", **shape):
        files = flat(debs, sign or self.gpg.inline("nvidia"), "Origin: NVIDIA", "Label: NVIDIA CUDA", **shape)
        self.source(f"deb {options} URL/vendor/ /\n", files)

    def ubuntu(self, debs, name="jammy", *fields, line="deb URL/ubuntu {} main", **shape):
        files = suite(name, debs, self.gpg.inline("ubuntu"), "Origin: Ubuntu", *fields, **shape)
        self.source(line.format(name), files, f"{name}.list", "/ubuntu")

    def contents(self, root=""):
        def written(text):
            return text.replace("URL", self.server.url).replace("ROOT", str(root)).encode()

        return {path: written(text) if isinstance(text, str) else text for path, text in self.files.items()}


CASES = []


def installs(expected):
    """Declare a case: what is installed, or else a pattern for why envgen refuses."""
    return lambda arrange: CASES.append(pytest.param(arrange, expected, id=arrange.__name__))


@installs("tool=1")
def a_key_with_a_sha1_self_signature(base):
    assert b"digest algo 2," in base.gpg("--list-packets", base.files[KEYRING])
    base.nvidia()


@installs("tool=1")
def release_gpg_and_a_key_from_apt_key(base):
    (keyring := Path(base.gpg.home, "trusted.gpg")).touch()
    options = f"--no-default-keyring --keyring {keyring} --no-auto-check-trustdb --trust-model always"
    base.gpg(f"{options} --import", base.gpg("--export nvidia old-rsa"))
    base.files["etc/apt/trusted.gpg"] = keyring.read_bytes()
    base.nvidia(sign=base.gpg.detached("nvidia"), options="")


@installs("tool=1")
def two_signatures_in_release_gpg_of_which_the_second_is_known(base):
    base.nvidia(sign=base.gpg.detached("parent", "nvidia"))


@installs("tool=1")
def two_signatures_in_inrelease_of_which_one_is_known(base):
    base.nvidia(sign=base.gpg.inline("parent", "nvidia"))


@installs("tool=1")
def two_armoured_keys_in_one_file_beside_a_damaged_file(base):
    base.files["etc/apt/trusted.gpg.d/a.gpg"] = b"<html>Not found</html>"
    base.files["etc/apt/trusted.gpg.d/b.asc"] = base.gpg("--armor --export parent") + base.gpg(
        "--armor --export nvidia"
    )
    base.nvidia(options="")


@installs("other=1 tool=1")
def old_kinds_of_key(base):
    base.files["etc/apt/trusted.gpg"] = base.gpg("--export old-rsa old-dsa")
    base.nvidia(sign=base.gpg.inline("old-rsa"), options="")
    base.source("deb URL/other ./", flat([deb("other")], base.gpg.inline("old-dsa")), "other.list", "/other")
    base.wanted = ["tool", "other"]


@installs("tool=1")
def a_stanza_with_its_key_in_it(base):
    key = "".join(f" {line or '.'}\n" for line in base.gpg("--armor --export nvidia").decode().splitlines())
    off = "Types: deb\nURIs: {0}/gone\nEnabled: false\nSuites: /\n\n# A comment\n"
    stanzas = (off + "Types: deb\nURIs: {0}/vendor\nSuites: /\nSigned-By:\n{1}").format(base.server.url, key)
    base.files["etc/apt/sources.list.d/vendor.sources"] = stanzas.encode()
    base.server.files |= below("/vendor", flat(TOOL, base.gpg.inline("nvidia")))


@installs("tool=1")
def signed_by_the_fingerprint_of_a_key_whose_subkey_signs(base):
    base.files["opt/vendor/key.asc"] = base.gpg("--armor --export parent")
    options = f"[ signed-by=ROOT/opt/vendor/key.asc,{base.gpg.fingerprint('parent')} ]"
    base.nvidia(sign=base.gpg.inline("parent"), options=options)


@installs("no valid signature")
def signed_by_another_fingerprint(base):
    base.nvidia(sign=base.gpg.inline("ubuntu"), options=f"[signed-by={base.gpg.fingerprint('nvidia')}]")


@installs("no valid signature")
def a_trusted_key_that_signed_by_does_not_name(base):
    base.nvidia(sign=base.gpg.inline("ubuntu"))


@installs("no valid signature")
def a_key_that_is_in_the_image_but_not_trusted(base):
    base.nvidia(options="")


@installs("no valid signature")
def a_release_that_is_signed_with_sha1(base):
    base.nvidia(sign=base.gpg.inline("nvidia", digest="SHA1"))


@installs("no valid signature")
def a_release_that_was_changed_after_signing(base):
    base.nvidia(sign=base.gpg.detached("nvidia", armour=""))
    base.server.files["/vendor/Release"] += b"Version: 2\n"


@installs("no valid signature")
def a_release_with_no_signature(base):
    base.nvidia(sign=lambda text: {"Release": text})


@installs("no strong hashes")
def a_signed_release_with_md5_alone(base):
    base.nvidia(field="MD5Sum")


@installs("wrong hash")
def a_packages_file_that_the_release_does_not_vouch_for(base):
    base.nvidia(field="SHA512")
    base.server.files["/vendor/Packages.gz"] = flat([deb("tool", "2")], lambda _: {})["Packages.gz"]


@installs("tool=1")
def sha512_alone(base):
    base.nvidia(field="SHA512")


@installs("tool=1")
def trusted_with_no_release(base):
    base.nvidia(sign=lambda _: {}, options="[trusted=yes]")


@installs("tool=1")
def trusted_with_an_unknown_key(base):
    base.nvidia(sign=base.gpg.inline("parent"), options="[arch=amd64 trusted=yes]")


@installs("tool=1")
def unsigned_where_the_configuration_allows_it(base):
    settings = 'Acquire { AllowInsecureRepositories "true"; }; // why\nAPT::Get::AllowUnauthenticated "1";'
    base.files["etc/apt/apt.conf.d/99insecure"] = settings
    base.nvidia(sign=lambda text: {"Release": text}, options="")


for ending in (".xz", ".zst", ".bz2", ""):
    arrange = lambda base, ending=ending: base.nvidia(endings=[ending])  # noqa: E731
    CASES.append(pytest.param(arrange, "tool=1", id=f"Packages{ending}"))


@installs("tool=1")
def a_form_of_packages_that_is_listed_but_not_there(base):
    base.nvidia(endings=[".xz", ".gz"])
    del base.server.files["/vendor/Packages.xz"]


@installs("lib=1 tool=1")
def fields_in_another_order_with_crlf(base):
    def edit(text):
        return re.sub(rb"(Package: .*\n)((?:.+\n)*)", rb"\2\1", text).replace(b"\n", b"\r\n")

    base.nvidia([deb("tool", "1", "Depends: virtual"), deb("lib", "1", "Provides: virtual")], edit=edit)


@installs("tool=1")
def sources_for_other_architectures_and_files_that_apt_passes_over(base):
    base.nvidia(options=f"[arch=arm64,amd64 signed-by=ROOT/{KEYRING}]")
    base.files["etc/apt/sources.list"] = "deb [arch-=amd64] URL/ports jammy main\ndeb-src URL/ubuntu jammy main\n"
    base.files["etc/apt/sources.list.d/cuda.list.save"] = "deb URL/gone /"
    base.ubuntu([deb("tool", "2")], line="deb [arch=arm64] URL/ubuntu {} main")
    base.server.files |= below("/ports", suite("jammy", [deb("tool", "3")], base.gpg.inline("ubuntu")))


@installs("tool=1")
def a_directory_for_each_architecture(base):
    files = flat(TOOL, base.gpg.inline("nvidia"))
    base.source(f"deb [signed-by=ROOT/{KEYRING}] URL/stable/$(ARCH) / # a comment", files, folder="/stable/amd64")


@installs("tool=1")
def a_component_and_an_architecture_that_the_repository_lacks(base):
    base.ubuntu(TOOL, line="deb URL/ubuntu {} main multiverse")
    base.ubuntu([], "ports", "Architectures: arm64", architecture="arm64")


@installs("tool=1")
def packages_for_all_architectures_in_a_list_of_their_own(base):
    base.ubuntu([deb("tool", architecture="all")], "jammy", "Architectures: all amd64", architecture="all")


@installs("tool=1")
def a_repository_inside_the_image(base):
    base.files |= below("var/cuda-repo-local", flat(TOOL, base.gpg.detached("nvidia")))
    base.source(f"deb [signed-by=ROOT/{KEYRING}] file://ROOT/var/cuda-repo-local /", {})


@installs("lib=1 tool=1")
def nvidias_pin_wins_over_a_newer_version(base):
    base.files["etc/apt/preferences.d/cuda-repository-pin-600"] = NVIDIA_PINS
    base.nvidia([deb("tool", "1", "Depends: lib"), deb("lib")])
    base.ubuntu([deb("tool", "2"), deb("lib", "2")])


@installs("preferences forbid nsight-compute 1")
def a_package_that_a_pin_forbids(base):
    base.files["etc/apt/preferences.d/cuda-repository-pin-600"] = NVIDIA_PINS
    base.ubuntu([deb("tool", "1", "Depends: nsight-compute"), deb("nsight-compute")])


@installs("nsight-compute=1 tool=1")
def a_forbidden_package_that_is_asked_for_by_version(base):
    base.files["etc/apt/preferences"] = NVIDIA_PINS
    base.ubuntu([deb("tool", "1", "Depends: nsight-compute"), deb("nsight-compute")])
    base.wanted = ["nsight-compute=1", "tool"]


@installs("liba=1.1 libb=1 libc=2 tool=1")
def pins_by_pattern_source_and_version(base):
    base.files["etc/apt/preferences.d/own.pref"] = (
        "# Why\nExplanation: why\nPackage: /^liba$/ too*\nPin: version 1*\nPin-Priority: 700\n\n"
        "Package: src:b\nPin: release o=Ubuntu, n=jammy\nPin-Priority: 501\n\n"
        "Package: libc:arm64\nPin: version 1\nPin-Priority: 900\n"
    )
    base.files["etc/apt/preferences.d/ignored.bak"] = "Package: libc\nPin: version 2\nPin-Priority: -1\n"
    base.ubuntu([*TOOL, deb("liba", "1.0"), deb("liba", "1.1"), deb("libb", "1", "Source: b (0.1)"), deb("libc")])
    base.ubuntu([deb(name, "2") for name in ("tool", "liba", "libb", "libc")], "jammy-updates")
    base.wanted = ["tool", "liba", "libb", "libc"]


@installs("tool=1")
def a_default_release(base):
    base.files["etc/apt/apt.conf"] = 'APT::Default-Release "jammy";'
    base.ubuntu(TOOL)
    base.ubuntu([deb("tool", "2")], "noble")


@installs("tool=2")
def a_phased_update_but_no_backport(base):
    base.ubuntu(TOOL)
    base.ubuntu([deb("tool", "2", "Phased-Update-Percentage: 10")], "jammy-updates")
    base.ubuntu([deb("tool", "3")], "jammy-backports", "NotAutomatic: yes", "ButAutomaticUpgrades: yes")


@installs("the base holds libnccl2")
def a_held_package_in_the_way(base):
    base.install(deb("libnccl2"), "hold")
    base.nvidia([deb("tool", "1", "Depends: libnccl2 (= 2)"), deb("libnccl2", "2")])


@pytest.fixture
def base(gpg, mirror, tmp_path):
    mirror.fallback = lambda path: mirror.files.get(posixpath.normpath(path))  # apt asks for /./tool.deb
    return Base(gpg, mirror)


def locked_and_fetched(base, directory, **options):
    store = Store(directory / "store")
    with store.writer() as writer:
        writer.write(tar_of(base.contents()))
    image = BaseImage(StoredImage({}, (Layer(writer.sha256, 0, ""),)), BasePin(image="vendor/cuda"), store)
    (directory / "p.yaml").write_text(f"platform: linux/amd64\nbase: vendor/cuda\napt: {base.wanted}")
    with closing(Fetcher(load_profile(directory / "p.yaml"), store, **options)) as fetcher:
        packages, _ = resolve_apt(fetcher, [], image, None, False, {"image": [], "toolchain": []})
        assert all(path.read_bytes().startswith(b"!<arch>") for path in fetcher.packages(packages, None, image))
    return " ".join(sorted(f"{package.name}={package.version}" for package in packages))


@pytest.mark.parametrize(("arrange", "expected"), CASES)
def test_envgen(base, tmp_path, arrange, expected):
    arrange(base)
    if "=" in expected:
        assert locked_and_fetched(base, tmp_path) == expected
    else:
        with pytest.raises(EnvgenError, match=expected):
            locked_and_fetched(base, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("arrange", "expected"), CASES)
def test_the_real_apt_does_the_same(base, tmp_path, arrange, expected):
    arrange(base)
    root = tmp_path / "root"
    folders = ("var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "etc/apt/apt.conf.d")
    for path, content in (base.contents(root) | {f"{folder}/.keep": b"" for folder in folders}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    (tmp_path / "apt.conf").write_text(
        f'Dir "{root}"; Dir::State::status "{root}/var/lib/dpkg/status"; APT::Sandbox::User "root";'
        'APT::Architecture "amd64"; APT::Architectures "amd64";'
    )

    def apt(*arguments):
        env = {"PATH": os.environ["PATH"], "LC_ALL": "C", "APT_CONFIG": tmp_path / "apt.conf"}
        return subprocess.run([program("apt-get"), *arguments], env=env, capture_output=True, text=True, check=False)

    updated = apt("update")
    downloaded = apt("install", "--yes", "--download-only", *base.wanted)
    said = updated.stderr + downloaded.stderr
    assert (downloaded.returncode == 0) == ("=" in expected) and "Not Found" not in said, said
    if "=" in expected:
        chosen = re.findall(r"(?m)^Inst (\S+) \((\S+)", apt("install", "--simulate", *base.wanted).stdout)
        assert " ".join(sorted(map("=".join, chosen))) == expected, said


def test_a_repository_with_release_gpg_is_read_from_the_store_when_offline(base, tmp_path):
    base.nvidia(sign=base.gpg.detached("nvidia"))
    locked_and_fetched(base, tmp_path)
    base.server.requests.clear()
    assert locked_and_fetched(base, tmp_path, offline=True) == "tool=1"
    assert not base.server.requests


def test_a_floor_above_the_stores_copy_of_the_index_has_it_read_again(base, tmp_path):
    base.nvidia()
    assert locked_and_fetched(base, tmp_path) == "tool=1"
    base.nvidia([deb("tool", "2")])
    assert locked_and_fetched(base, tmp_path) == "tool=1"
    base.wanted = ["tool>=2"]
    assert locked_and_fetched(base, tmp_path) == "tool=2"
    base.wanted = ["tool>=3"]
    with pytest.raises(EnvgenError, match=r"vendor/cuda have no tool 3 or later \(the newest is 2\)"):
        locked_and_fetched(base, tmp_path)


def test_a_file_source_of_the_base_is_not_looked_for_on_the_host(base, tmp_path):
    for name, content in flat(TOOL, base.gpg.inline("ubuntu")).items():
        (tmp_path / name).write_bytes(content)
    base.source(f"deb file://{tmp_path} /", {})
    with pytest.raises(EnvgenError, match="no such file in vendor/cuda"):
        locked_and_fetched(base, tmp_path)


def test_a_file_name_that_a_lock_cannot_hold_is_refused_before_it_is_written(base, tmp_path):
    base.nvidia(edit=lambda text: text.replace(b"Filename: ./", b"Filename: ../vendor/"))
    with pytest.raises(EnvgenError, match="lists tool 1 with a name, a file or a size that a lock cannot hold"):
        locked_and_fetched(base, tmp_path)


@pytest.mark.slow
def test_a_build_on_a_base_like_nvidias(engine, base, tmp_path):
    script = {"usr/bin/cuda-tool": b"#!/bin/sh\ncat /usr/share/libcuda-x/version /usr/share/local-x/version\n"}
    tool = deb("cuda-tool", "12.4", "Depends: libcuda-x, local-x, libc6", files=script)
    base.nvidia(
        [tool, deb("libcuda-x", "12.4")], sign=base.gpg.detached("nvidia"), options=f"[arch=amd64 signed-by=/{KEYRING}]"
    )
    base.ubuntu([deb("libcuda-x", "13")])
    base.files |= below("var/cuda-repo-local", flat([deb("local-x", "7")], base.gpg.inline("ubuntu")))
    base.files["etc/apt/sources.list"] = "deb file:/var/cuda-repo-local /\n"
    base.files["etc/apt/preferences.d/cuda-repository-pin-600"] = NVIDIA_PINS
    del base.files["var/lib/dpkg/status"]
    debian = report_of("build", bare_profile(tmp_path / "debian"), "--no-verify")["image"]
    name = f"{PREFIX}like-nvidia:1"
    container = engine.containers.create(debian, ["true"])
    try:
        container.put_archive("/", tar_of(base.contents()))
        container.commit(*name.split(":"))
    finally:
        container.remove(force=True)
    path = tmp_path / f"{PREFIX}cuda.yaml"
    path.write_text(f"base: {name}\napt: [cuda-tool]\nchecks: [{{command: cuda-tool, stdout: '12.47'}}]")
    report = report_of("build", path)
    assert report["verified"]
    assert output_of(engine, report["image"], "sh", "-ec", "dpkg --audit; cuda-tool", user="0") == "12.47"
