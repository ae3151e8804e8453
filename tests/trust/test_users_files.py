"""envgen replaces only its own files, and takes only those that it should."""

import json
import os
import subprocess
import sys
import time

import pytest
import yaml

import envgen as api
from tests.images import PASSING, bare_profile, snapshot
from tests.support import PREFIX, envgen, output_of
from tests.trust.conftest import files_in, write

FORMATS = {"dockerfile": "Dockerfile", "apptainer": "p.def", "devcontainer": "devcontainer.json"}


@pytest.fixture
def profile(tmp_path):
    write(tmp_path, {"p.yaml": "copy: [{from: data, to: /data}]", "data/a": "one", "data/b": "two"})
    return tmp_path / "p.yaml"


@pytest.mark.parametrize(
    ("format", "theirs"),
    [
        *FORMATS.items(),
        ("devcontainer", "Dockerfile"),
        ("bake", "docker-bake.json"),
        ("bake", "p/Dockerfile"),
        ("dockerfile", "envgen/profile.yaml"),
        ("dockerfile", "envgen/notes.txt"),
    ],
)
def test_t9_render_touches_nothing_if_a_file_of_the_users_is_in_the_way(tmp_path, profile, format, theirs):
    write(tmp_path, {theirs: "mine"})
    before, rendering = snapshot(tmp_path), api.render_profile(profile, format=format)
    with pytest.raises(api.InputError, match=theirs):
        rendering.write(tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "theirs", ["Dockerfile", "envgen/download.sh", "envgen/files/1/data/a", "envgen/files/1/data/c"]
)
def test_t9_a_rendered_file_that_was_edited_or_added_to_is_the_users(tmp_path, profile, theirs):
    api.render_profile(profile).write(tmp_path / "out")
    with (tmp_path / "out" / theirs).open("a") as stream:
        stream.write("# mine\n")
    with pytest.raises(api.InputError, match=theirs):
        api.render_profile(profile).write(tmp_path / "out")


def test_render_replaces_its_own_files_and_with_force_any_but_its_inputs(tmp_path, profile):
    for format in FORMATS:
        api.render_profile(profile, format=format).write(tmp_path)
    (tmp_path / "data/b").unlink()
    profile.write_text(f"{profile.read_text()}\nenv: {{NEW: setting}}")
    for format in FORMATS:
        api.render_profile(profile, format=format).write(tmp_path)
    assert files_in(tmp_path / "envgen/files") == ["1/data/a"] and "NEW" in (tmp_path / "Dockerfile").read_text()

    (tmp_path / "Dockerfile").write_text("mine")
    assert "--force" in envgen("render", profile, "-o", tmp_path, code=2).stderr
    envgen("render", profile, "-o", tmp_path, "--force")
    assert "NEW" in (tmp_path / "Dockerfile").read_text()
    profile.write_text("copy: [{from: Dockerfile, to: /data}]")
    assert "inputs" in envgen("render", profile, "-o", tmp_path, "--force", code=2).stderr


@pytest.mark.engine
@pytest.mark.parametrize(
    ("command", "output"),
    [
        (["sbom", "-o"], "p.lock"),
        (["sbom", "-o"], "included.txt"),
        (["bundle", "create", "-o"], "parent.yaml"),
        (["bundle", "create", "-o"], "hard-link"),
        (["ci", "-o"], "symbolic-link"),
        (["verify", "--junit"], "check.sh"),
        (["verify", "--html"], "data/a"),
    ],
)
def test_t9_no_command_writes_over_one_of_its_inputs(tmp_path, command, output):
    write(tmp_path, {"parent.yaml": "requirements: r.txt", "r.txt": "-r included.txt", "included.txt": "# nothing"})
    write(tmp_path, {"check.sh": "true", "data/a": "one"})
    path = bare_profile(tmp_path, "extends: parent\ncopy: [{from: data, to: /d}]\nchecks: [{script: check.sh}]", "p")
    os.link(path, tmp_path / "hard-link")
    os.symlink(path, tmp_path / "symbolic-link")
    api.lock_profile(path)
    before = snapshot(tmp_path)
    assert "inputs" in envgen(*command, output, "p.yaml", cwd=tmp_path, code=2).stderr
    assert snapshot(tmp_path) == before


KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\n" + "A" * 5000 + "\n-----END CERTIFICATE-----\n"
SECRETS = [".env", "sub/.env.local", ".git/config", ".netrc", ".aws/credentials", "sub/.ssh/known_hosts", "id_ed25519"]


def copied(tmp_path, files, origin="."):
    """The files that `copy` takes, as `render -o` shows them."""
    write(tmp_path / "project", {"p.yaml": f"copy: [{{from: {origin}, to: /app}}]", **files})
    api.render_profile(tmp_path / "project/p.yaml").write(tmp_path / "out")
    (top,) = (tmp_path / "out/envgen/files/1").iterdir()
    return [name for name in files_in(top) if name not in ("p.yaml", ".dockerignore")] if top.is_dir() else [top.name]


@pytest.mark.parametrize(
    ("ignore", "origin", "expected"),
    [
        ("", ".", ["data/big.bin", "src/a.log", "src/main.py"]),
        ("\ufeff# ours\r\ndata\r\n\r\n**/*.log \r\n", ".", ["src/main.py"]),
        ("*\n!src", ".", ["src/a.log", "src/main.py"]),
        ("*\n!src/main.py", "src", ["main.py"]),
        ("src/*.log", "src", ["main.py"]),
        ("src\n**/*.log", "src", ["main.py"]),
        ("*\n!*", ".", ["data/big.bin", "src/a.log", "src/main.py"]),
        ("data\nsrc\n!.env\n!.git/config", ".", [".env", ".git/config"]),
        ("*\n!.*", ".", []),
        ("**/src*\n**/*.log", "src", ["main.py"]),
        (".env", ".env", [".env"]),
        ("", ".aws", ["credentials"]),
    ],
)
def test_t11_what_a_copy_takes(tmp_path, ignore, origin, expected):
    files = dict.fromkeys([*SECRETS, ".git/HEAD", "src/.env", "src/main.py", "src/a.log", "data/big.bin"], "x")
    files |= {"src/deploy": KEY, "src/pip.conf": "index-url = https://me:pw@example.test", ".dockerignore": ignore}
    if "src*" in ignore:
        files["src/src.key"] = "x"
    assert copied(tmp_path, files, origin) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_t11_a_secret_is_known_however_it_was_saved(tmp_path, encoding):
    files = {"key": KEY, "server.pem": CERTIFICATE + KEY, "account": '{"type": "service_account"}', "main.py": "x"}
    files |= {"pip.ini": "index-url = https://me:pw@example.test", "prod.env": "A=1\r\nHF_TOKEN=hf_0123456789\r\n"}
    (tmp_path / "project").mkdir()
    for name, text in files.items():
        (tmp_path / "project" / name).write_text(text, encoding=encoding)
    assert copied(tmp_path, {}) == ["main.py"]


def test_t11_a_checks_files_are_chosen_alike_for_somebody_elses_install(tmp_path):
    write(tmp_path, {"data/a": "", "data/.env": "x", "check.sh": "test -e data/a\ntest ! -e data/.env"})
    write(tmp_path, {"p.yaml": "checks: [{script: check.sh, files: [data]}]"})
    envgen("verify", tmp_path / "p.yaml", "--python", sys.executable)


def test_t8_the_file_that_output_goes_to_is_no_input(tmp_path):
    write(tmp_path, {"p.yaml": "copy: [{from: ., to: /app}]"})
    with (tmp_path / "said.log").open("w") as log:
        subprocess.run([sys.executable, "-m", "envgen", "render", "p.yaml", "-o", "out"], cwd=tmp_path, stdout=log)
    assert [path.name for path in (tmp_path / "out/envgen/files").rglob("*.*")] == ["p.yaml"]


@pytest.mark.parametrize("how", ["printed", "without its record", "bake"])
def test_t9_an_edit_is_kept_wherever_the_file_came_from(profile, tmp_path, how):
    out = tmp_path / "out"
    edited, rendering = (
        out / "Dockerfile",
        api.render_profile(profile, format="bake" if how == "bake" else "dockerfile"),
    )
    if how == "printed":
        write(out, {"Dockerfile": envgen("render", profile).stdout})
    else:
        rendering.write(out)
    if how == "without its record":
        (out / "envgen/written.json").unlink()
        os.utime(out / "envgen/profile.yaml", (time.time() - 3600,) * 2)
    edited = out / "docker-bake.json" if how == "bake" else edited
    edited.write_text(mine := edited.read_text() + "\n")
    with pytest.raises(api.InputError, match=edited.name):
        rendering.write(out)
    assert edited.read_text() == mine


def test_files_that_only_look_like_secrets_are_taken(tmp_path):
    files = {".env.example": "A=", "id_rsa.pub": "ssh-rsa", "pip.conf": "timeout = 5", "a.env.py": "", ".github/x": ""}
    files |= {"ca.pem": CERTIFICATE, "build.env": "JOBS=4", "index.json": '{"format": 1, "entries": ["a"]}'}
    assert copied(tmp_path, files) == sorted(files)


@pytest.mark.engine
def test_t11_secrets_stay_out_of_the_image_which_is_said_once(engine, tmp_path):
    write(tmp_path, dict.fromkeys([*SECRETS, "main.py", "ignored.txt"], "x") | {".dockerignore": "*.txt\n*.yaml"})
    path = bare_profile(tmp_path, f"copy: [{{from: ., to: /app}}]\n{PASSING}")
    done = envgen("build", path, "--json", cwd=tmp_path)
    assert done.stderr.count(".netrc") == 1
    image = json.loads(done.stdout)["image"]
    assert sorted(output_of(engine, image, "find", "/app", "-type", "f").split()) == [
        "/app/.dockerignore",
        "/app/main.py",
    ]
    write(tmp_path, {".env": "changed", "ignored.txt": "changed"})
    assert api.build_image(path).reused


@pytest.mark.engine
def test_t27_a_backslash_or_any_other_character_in_a_copy_is_text(engine, tmp_path):
    """The COPY lines alone, on an image that is here: they must place each file where `build` does."""
    project = tmp_path / "back\\slash"
    write(project, {"a b*.txt": "1", "plain": "2", "tree/c\\d": "3"})
    copies = [("a b*.txt", "/opt"), ("plain", "/opt/e\\f/"), ("plain", "/opt/g\\"), (".", "/opt/h\\i")]
    text = yaml.safe_dump({"copy": [{"from": origin, "to": to} for origin, to in copies]})
    built = api.build_image(path := bare_profile(project, text)).image
    rendering = api.render_profile(path)
    rendering.write(tmp_path / "out")
    lines = [line for line in rendering.text.splitlines() if line.startswith("COPY") and "envgen/files" in line]
    bare = api.build_image(bare_profile(tmp_path / "bare"), verify=False).image
    (tmp_path / "out/Dockerfile").write_text("\n".join([f"FROM {bare}", *lines]))
    rendered = engine.images.build(path=str(tmp_path / "out"), tag=f"{PREFIX}copies", forcerm=True)[0].id
    listings = [sorted(output_of(engine, image, "find", "/opt").splitlines()) for image in (built, rendered)]
    assert listings[0] == listings[1] and "/opt/a b*.txt" in listings[0]
