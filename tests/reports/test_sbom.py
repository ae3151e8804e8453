import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from msgspec.structs import replace
from packageurl import PackageURL

from envgen import load_profile, make_sbom
from envgen.data.paths import PROFILES
from envgen.lock.entry import BasePin
from envgen.lock.file import current_entry
from envgen.lock.format import lock_text
from envgen.lock.request import inputs_hash, source_pins
from tests.support import SMALL, envgen, output_of, report_of

VALIDATOR = JsonStrictValidator(SchemaVersion.V1_6)


def components(document):
    assert VALIDATOR.validate_str(json.dumps(document)) is None
    found = {component["bom-ref"]: component for component in document["components"]}
    assert len(found) == len(document["components"]) and set(document["dependencies"][0]["dependsOn"]) <= set(found)
    for purl in (component["purl"] for component in found.values() if "purl" in component):
        assert PackageURL.from_string(purl).to_string() == purl
    return found


def test_gpu_dump_fits_the_schema_and_has_each_kind_of_package_url(tmp_path):
    printed = envgen("sbom", "gpu-dump", cwd=tmp_path).stdout
    found = components(json.loads(printed))
    torch = found["pkg:pypi/torch@1.5.0?file_name=torch-1.5.0-cp37-cp37m-manylinux1_x86_64.whl"]
    assert torch["hashes"][0]["content"].startswith("865d4bec2154")
    assert "pkg:conda/hdf5@1.10.6?build=nompi_h3c11f04_101&channel=conda-forge&subdir=linux-64&type=tar.bz2" in found
    assert any(purl.startswith("pkg:deb/debian/zlib1g@1:") and "arch=amd64&distro=debian-12" in purl for purl in found)
    envgen("sbom", "gpu-dump", "-o", "out/sbom.json", cwd=tmp_path)
    assert (tmp_path / "out/sbom.json").read_text() == printed


def test_the_toolchain_is_listed_only_if_asked_for_and_as_excluded():
    image, everything = (components(make_sbom("hdf5", toolchain=which)) for which in (False, True))
    added = [everything[purl] for purl in everything.keys() - image.keys()]
    assert "gcc" in {component["name"] for component in added}
    assert {component["scope"] for component in added} == {"excluded"}
    assert {component.get("scope", "required") for component in image.values()} == {"required"}
    assert any(purl.startswith("pkg:generic/hdf5@1.10.7?checksum=sha256:") for purl in image)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in PROFILES.glob("*.lock")))
def test_every_shipped_lock_fits_the_schema(name):
    locked = [one for route in load_profile(name).routes if current_entry(one := load_profile(name, route=route))]
    assert locked
    for profile in locked:
        assert components(make_sbom(profile, toolchain=True))


def test_a_base_and_sources_are_listed_without_logins(tmp_path):
    (path := tmp_path / "p.yaml").write_text(
        "platform: linux/amd64\nbase: registry.example:5000/team/ubuntu:22.04\nsources:\n"
        "  a: {archive: 'https://me:secret@files.example/a-2.1.tar.gz?token=secret', redistributable: false}\n"
        f"  b: {{git: 'https://me:secret@git.example/b.git', tag: v1, commit: {'c' * 40}}}\n"
        "builds: {a: {sources: [a, b], steps: [make], keep: [/opt/a]}}\n"
    )
    profile, base = load_profile(path), BasePin(image="registry.example:5000/team/ubuntu:22.04", layers="1" * 64)
    entry = replace(
        current_entry(load_profile(SMALL)),
        route=profile.route,
        inputs=inputs_hash(profile),
        sources=tuple(source_pins(profile)),
        base=replace(base, digest=f"sha256:{'2' * 64}"),
    )
    path.with_suffix(".lock").write_text(lock_text([entry]))
    done = envgen("sbom", path)
    purls = {purl.name: purl for purl in map(PackageURL.from_string, components(json.loads(done.stdout)))}
    assert "secret" not in done.stdout + done.stderr and "source a unresolved" in done.stderr
    assert purls["ubuntu"].qualifiers == {"repository_url": "registry.example:5000/team/ubuntu", "tag": "22.04"}
    assert purls["b"].qualifiers == {"vcs_url": f"git+https://git.example/b.git@{'c' * 40}"}
    assert (purls["a"].version, purls["bash"].namespace) == ("2.1", "ubuntu")
    assert json.loads(done.stdout)["compositions"][0]["aggregate"] == "incomplete"


def test_what_a_source_build_makes_is_said_to_be_missing(tmp_path):
    done = envgen("sbom", "hdf[5]", cwd=tmp_path)
    (line,) = done.stdout.splitlines()  # as for any pattern
    assert json.loads(line)["compositions"][0]["aggregate"] == "incomplete"
    assert "`builds`" in done.stderr and "--installed" in done.stderr


def test_it_needs_a_current_lock(tmp_path):
    (tmp_path / "p.yaml").write_text("python: 3.11")
    assert "envgen lock" in envgen("sbom", "p.yaml", "-o", "out.json", cwd=tmp_path, code=2).stderr
    assert not (tmp_path / "out.json").exists()


def test_it_lists_what_the_image_really_holds(engine, small):
    listed = [PackageURL.from_string(one["purl"]) for one in report_of("sbom", small)["components"] if "purl" in one]
    script = "dpkg-query -W -f '${Package} ${Version}\\n'; echo; ls /opt/conda/conda-meta"
    debs, conda = output_of(engine, f"envgen/{small.stem}", "sh", "-c", script).split("\n\n")
    assert set(debs.splitlines()) == {f"{purl.name} {purl.version}" for purl in listed if purl.type == "deb"}
    records = {f"{one.name}-{one.version}-{one.qualifiers['build']}.json" for one in listed if one.type == "conda"}
    assert set(conda.split()) - {"history"} == records
