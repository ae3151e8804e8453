"""One rule says whether a lock is current, and a hash that a profile states holds wherever the bytes come from."""

import pytest

import envgen as api
from tests.images import PASSING, bare_profile
from tests.servers import sha256
from tests.support import envgen
from tests.trust.conftest import edit, lock_entry, tarball, write

pytestmark = pytest.mark.engine  # which keeps the Debian packages of the tests' lock current

RIGHT, WRONG = tarball({"version": "right"}), tarball({"version": "wrong"})


def test_t7_lock_check_refuses_what_a_locked_build_does(tmp_path, mirror):
    write(tmp_path, {"code/main.c": "one"})
    path = bare_profile(tmp_path, "sources: {code: {path: code}}")
    api.lock_profile(path)
    envgen("lock", path, "--check")
    (tmp_path / "code/main.c").write_text("two")
    assert "source code" in envgen("lock", path, "--check", code=1).stdout
    with pytest.raises(api.InputError, match="source code"):
        api.build_image(path, locked=True)

    path = bare_profile(tmp_path, f"sources: {{gone: {{archive: '{mirror.url}/gone.tar'}}}}")
    assert api.lock_profile(path).unresolved
    assert "unresolved" in envgen("lock", path, "--check", code=1).stdout
    with pytest.raises(api.InputError, match="unresolved"):
        api.build_image(path, locked=True)


def test_t8_envgens_own_outputs_are_never_its_inputs(tmp_path):
    path = bare_profile(tmp_path, f"sources: {{x: {{path: .}}}}\ncopy: [{{from: ., to: /app}}]\n{PASSING}")
    api.lock_profile(path)
    built = api.build_image(path, locked=True)
    api.write_reports(built, junit=tmp_path / "reports/junit.xml", html=tmp_path / "reports/page.html")
    for format in ("dockerfile", "apptainer", "devcontainer", "bake"):
        api.render_profile(path, format=format).write(tmp_path / format)
    api.render_profile(path).write(tmp_path)
    envgen("sbom", path, "-o", "contents", cwd=tmp_path)
    envgen("ci", path, "-o", ".github/workflows/envgen.yml", cwd=tmp_path)
    api.lock_profile(bare_profile(tmp_path / "elsewhere", name="other"))
    (tmp_path / "elsewhere/other.yaml").unlink()
    again = api.build_image(path, locked=True)
    assert (again.image, again.reused) == (built.image, True)


@pytest.mark.parametrize("way", ["path", "supplied", "set a file", "set a URL", "child's path", "child's URL"])
def test_t20_other_bytes_than_the_stated_hash_are_refused(tmp_path, mirror, way):
    file, url = tmp_path / "other-name.tar", f"{mirror.url}/other-name.tar"
    places = {"path": f"path: {file}", "supplied": "supplied: ask for it"}
    place = places.get(way, f"archive: '{mirror.url}/tool.tar'")
    path = bare_profile(tmp_path, f"sources: {{tool: {{{place}, sha256: {sha256(RIGHT)}}}}}")
    if way.startswith("child"):
        moved = f"path: {file}" if "path" in way else f"archive: '{url}'"
        path = bare_profile(tmp_path, f"extends: {path}\nsources: {{tool: {{{moved}}}}}")
    overrides = {"supplied": {"tool": str(file)}, "set a file": {"tool": str(file)}, "set a URL": {"tool": url}}

    def lock(content):
        file.write_bytes(content)
        mirror.files["/other-name.tar"] = content
        return api.lock_profile(api.load_profile(path, overrides=overrides.get(way)))

    before = path.with_suffix(".lock").read_bytes()
    with pytest.raises(api.InputError, match=f"{sha256(RIGHT)}.*{sha256(WRONG)}"):
        lock(WRONG)
    assert path.with_suffix(".lock").read_bytes() == before
    assert [source.sha256 for source in lock(RIGHT).sources] == [sha256(RIGHT)]


def test_another_file_is_taken_with_its_own_hash_and_a_checkout_needs_none(tmp_path):
    write(tmp_path, {"checkout/main.c": ""})
    (tmp_path / "new.tar").write_bytes(WRONG)
    path = bare_profile(tmp_path, f"sources: {{tool: {{archive: 'https://example.test/a.tar', sha256: {'a' * 64}}}}}")
    stated = api.load_profile(path, overrides={"tool": f"{tmp_path}/new.tar#sha256={sha256(WRONG)}"})
    assert api.lock_profile(stated).sources[0].sha256 == sha256(WRONG)
    assert not api.lock_profile(api.load_profile(path, overrides={"tool": f"{tmp_path}/checkout"})).unresolved


def test_t20_adding_a_mirror_does_not_pin_a_changed_file_afresh(tmp_path, mirror):
    mirror.files["/tool.tar"] = RIGHT
    path = bare_profile(tmp_path, f"sources: {{tool: {{archive: ['{mirror.url}/tool.tar']}}}}")
    api.lock_profile(path)
    mirror.files["/tool.tar"] = WRONG
    edit(path, "tool.tar'", f"tool.tar', '{mirror.url}/spare/tool.tar'")
    api.lock_profile(path)
    assert lock_entry(path)["sources"][0]["sha256"] == sha256(RIGHT)


def test_t23_render_refuses_a_lock_that_is_out_of_date(tmp_path):
    path = bare_profile(tmp_path)
    api.lock_profile(path)
    edit(path, "checks:", "pip: [six]\nchecks:")
    done = envgen("render", path, "-o", tmp_path / "context", code=2)
    assert "envgen lock" in done.stderr and not (tmp_path / "context").exists()
