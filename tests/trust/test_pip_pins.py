"""What the user pinned for pip holds: options, hashes, their own index and their own wheels."""

import hashlib
import json
import os
import shutil

import pytest

from envgen import InputError, MachineError, load_profile, lock_profile, render_profile
from tests.servers import sdist, serving, sha256, wheel
from tests.support import SMALL, envgen, report_of, small_profile

AS_OF = "2021-06-30"
WRONG = f"--hash=sha256:{'0' * 64}"


class Project:
    """A profile whose parent has Python and Debian locked already, so that only pip's resolver runs."""

    def __init__(self, directory):
        self.directory, self.path, self.lock_file = directory, directory / "p.yaml", directory / "p.lock"
        (directory / "parent.yaml").write_text("platform: linux/amd64\npython: 3.7.5\n")
        lock = json.loads(SMALL.with_suffix(".lock").read_text())
        (entry,) = lock["entries"]
        entry["packages"] = [package for package in entry["packages"] if package["kind"] != "pip"]
        entry["parts"] = {"apt": "643d5437104296e2", "conda": "a5d1584c6de6faff"}
        lock["entries"].append(entry | {"as_of": AS_OF})
        (directory / "parent.lock").write_text(json.dumps(lock))

    def write(self, text, requirements=None, parent="parent.yaml"):
        if requirements is not None:
            (self.directory / "r.txt").write_text(requirements)
            text += "\nrequirements: r.txt"
        self.path.write_text(f"extends: {parent}\n{text}\n")

    def lock(self, *written, upgrade=False, offline=False, **more):
        """Write the profile, if one is given, and lock it. Gives the versions of the image's pip packages."""
        if written:
            self.write(*written, **more)
        entry = lock_profile(self.path, upgrade=upgrade, offline=offline)
        self.packages = {package.name: package for package in entry.packages if package.kind == "pip"}
        return {name: package.version for name, package in self.packages.items() if package.stage == "image"}

    def refusal(self, *written, error=InputError, **more):
        with pytest.raises(error) as caught:
            self.lock(*written, **more)
        return str(caught.value)

    def is_current(self):
        return report_of("lock", self.path, "--check", code=None)["ok"]

    def put(self, package, directory="wheels"):
        name, content = package
        (self.directory / directory).mkdir(exist_ok=True)
        (path := self.directory / directory / name).write_bytes(content)
        os.utime(path, (1e9, 1e9))
        return path

    def forget_new_parts(self):
        """Make the lock what envgen 0.1.0 would have written."""
        lock = json.loads(self.lock_file.read_text())
        for entry in lock["entries"]:
            entry["parts"] = {key: value for key, value in entry["parts"].items() if not key.startswith("pip_")}
        self.lock_file.write_text(json.dumps(lock))


@pytest.fixture
def public(mirror, monkeypatch):
    """The user's usual index."""
    for name in ("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", index(mirror))
    return mirror


@pytest.fixture
def company():
    with serving() as server:
        yield server


@pytest.fixture
def project(tmp_path, public):
    return Project(tmp_path)


def index(server):
    return f"{server.url}/simple"


def publish(server, *packages):
    for package in packages:
        server.publish(*package)


def replace_on(server, package):
    del server.files[f"/simple/{package[0].partition('-')[0]}/"]
    server.publish(*package)


def drop_dates(server):
    for path in [path for path in server.files if path.startswith("/simple/")]:
        page = json.loads(server.files[path])
        for file in page["files"]:
            del file["upload-time"]
        server.files[path] = json.dumps(page).encode()


def hashed(package, kind="sha256"):
    name, version = package[0].split("-")[:2]
    return f"{name}=={version} --hash={kind}:{hashlib.new(kind, package[1]).hexdigest()}"


def test_t21_require_hashes_covers_a_files_requirements_and_what_they_need(project, public):
    publish(public, a := wheel("a", "1", "b"), b := wheel("b", "1"), wheel("c", "1"))
    assert "r.txt:2" in project.refusal("", "--require-hashes\nb==1")
    assert hashed(b) in project.refusal("", hashed(a))
    assert "missing for b" in project.refusal("", hashed(b).replace("==1", ""))
    assert project.lock("pip: [c]", f"{hashed(a)}\n{hashed(b)}") == {"a": "1", "b": "1", "c": "1"}
    assert project.lock(f"pip: ['{hashed(a)}', c]") == {"a": "1", "b": "1", "c": "1"}


def test_t21_no_index(project, public):
    publish(public, wheel("a", "9"), wheel("b", "9"))
    project.put(wheel("a", "1"))
    assert project.lock("", "-f wheels\na\nb") == {"a": "1", "b": "9"}
    public.requests.clear()
    assert "no-index" in project.refusal("", "--no-index -f wheels\na\nb")
    assert project.lock("", "--no-index -f wheels\na") == {"a": "1"}
    assert not public.requests
    assert "a-1-py3-none-any.whl" in render_profile(project.path).text


@pytest.mark.parametrize(
    ("options", "file"),
    [
        ("--pre", "a-2rc1-py3-none-any.whl"),
        ("--no-bin=a", "a-1.tar.gz"),
        ("--no-binary :all:\n--only-binary a", "a-1-py3-none-any.whl"),
        ("--only-binary a --no-binary :all:", "a-1.tar.gz"),
        ("--no-binary a\n--no-binary :none:", "a-1-py3-none-any.whl"),
        ("--prefer-binary --use-feature=truststore", "a-1-py3-none-any.whl"),
    ],
)
def test_t21_options_in_a_constraints_file_choose_the_file(project, public, options, file):
    publish(public, wheel("a", "1"), sdist("a", "1", ""), wheel("a", "2rc1"), wheel("setuptools", "1"))
    publish(public, wheel("wheel", "1"))
    (project.directory / "c.txt").write_text(options)
    project.lock("", "-c c.txt\na")
    assert project.packages["a"].file == file


def test_t21_only_binary_refuses_an_sdist_that_is_locked(project, public):
    publish(public, sdist("a", "1", ""), wheel("setuptools", "1"), wheel("wheel", "1"))
    project.lock("", "a")
    assert "wheel" in project.refusal("", "--only-binary :all:\na")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("a --config-settings x=y", "cannot pass --config-settings"),
        ("a --pre", "a line of its own"),
        (WRONG, "belongs to no requirement"),
        ("--use-feature=other", "feature"),
        ("--no", "write it in full"),
        ("--pre a", "takes no value"),
        ("--no-index --nope", "not an option"),
        ("-i http://127.0.0.1:1/one\n-i http://127.0.0.1:1/two", "differs"),
    ],
)
def test_t21_what_is_not_obeyed_is_refused(project, line, said):
    message = project.refusal("", f"a\n{line}")
    assert "r.txt:2" in message and said in message


def test_t21_options_survive_show_init_and_render(project):
    options = ["--no-index", "--pre", "--only-binary :all:", "--trusted-host m.example", "--require-hashes"]
    project.write("", "\n".join([*options, f"a==1 {WRONG}"]))
    (project.directory / "shown.yaml").write_text(envgen("show", project.path).stdout)
    envgen("init", "new", "--from", "r.txt", "--python", "3.7", "--offline", cwd=project.directory)
    for name in ("shown.yaml", "new.yaml"):
        profile = load_profile(project.directory / name)
        assert profile.no_index and profile.prereleases
        assert (profile.only_binary, profile.require_hashes) == ((":all:",), ("a",))
        assert profile.trusted_hosts == ("m.example",)
    dockerfile = render_profile(project.directory / "new.yaml").text
    assert all(option in dockerfile for option in [*options, WRONG])


def test_t21_a_hash_is_checked_wherever_it_is_stated(project, public):
    publish(public, a := wheel("a", "1"), wheel("a", "2"), wheel("b", "1", "a"), wheel("setuptools", "69.0.3"))
    url, local = f"{public.url}/files/{a[0]}", project.put(a)
    for text, requirements in [
        (f"pip: [b]\nconstraints: ['a==1 {WRONG}']", None),
        ("pip: [a]", f"a==1 {WRONG}"),
        (f"pip: ['setuptools==69.0.3 {WRONG}']", None),  # conda has this version too
        (f"pip: ['a==1 --hash=sha512:{'0' * 128}']", None),
        (f"pip: ['{url}#sha256={'0' * 64}']", None),
        (f"pip: ['{local} {WRONG}']", None),
    ]:
        assert "one of the hashes" in project.refusal(text, requirements), text
    for text in (hashed(a, "sha384"), f"{url}#sha256={sha256(a[1])}", f"{local.as_uri()}#sha256={sha256(a[1])}"):
        assert project.lock(f"pip: ['{text}']") == {"a": "1"}


def test_t21_a_child_keeps_its_parents_hash_unless_it_asks_for_another_version(project, public):
    publish(public, a := wheel("a", "1"), wheel("a", "2"))
    middle = project.directory / "middle.yaml"
    middle.write_text(f"extends: parent.yaml\npip: ['{hashed(a)}']")
    assert project.lock("pip: [a]", parent="middle.yaml") == {"a": "1"}
    middle.write_text(f"extends: parent.yaml\npip: ['a==1 {WRONG}']")
    assert not project.is_current()
    assert "middle.yaml:2" in project.refusal()
    assert project.lock("pip: [a==2]", parent="middle.yaml") == {"a": "2"}


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("index_url: {company}\nextra_index_urls: [{public}]", {}),
        ("index_url: {company}", {"PIP_EXTRA_INDEX_URL": "{public}"}),
        ("extra_index_urls: [{company}]", {}),
        ("", {"PIP_EXTRA_INDEX_URL": "{company}"}),
        ("", {"PIP_INDEX_URL": "{company}", "PIP_EXTRA_INDEX_URL": "{public}"}),
        ("pip_index: {{ours: {company}}}", {}),
    ],
)
def test_t22_the_companys_package_wins(project, public, company, monkeypatch, text, variables):
    publish(public, wheel("pip", "1"), wheel("app", "1", "ours"), wheel("ours", "9"))
    publish(company, wheel("ours", "1"))
    drop_dates(company)
    urls = {"company": index(company), "public": index(public)}
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(**urls))
    text = text.format(**urls)
    assert project.lock(f"pip: [app]\n{text}") == {"app": "1", "ours": "1"}
    assert project.lock(f"pip: [app]\nas_of: {AS_OF}\n{text}") == {"app": "1", "ours": "1"}
    assert "ours>=2" in project.refusal(f"pip: [app, ours>=2]\n{text}")
    assert not [path for path, _ in public.requests if "ours" in path]


def test_t22_as_of_still_applies_to_the_rest(project, public, company):
    publish(company, wheel("ours", "1", "a"))
    drop_dates(company)
    public.publish(*wheel("a", "1"))
    public.publish(*wheel("a", "2"), uploaded="2022-01-01")
    text = f"as_of: {AS_OF}\npip: [ours]\nextra_index_urls: [{index(company)}]"
    assert project.lock(text) == {"a": "1", "ours": "1"}
    drop_dates(public)
    assert "as_of" in project.refusal(f"as_of: {AS_OF}\npip: [a]")


def test_t22_build_tools_and_find_links(project, public, company):
    build = {"pyproject.toml": "[build-system]\nrequires = ['tool']"}
    publish(public, sdist("a", "1", "", build), wheel("tool", "9"), wheel("b", "9"), wheel("c", "9"))
    publish(company, wheel("tool", "1"), c := wheel("c", "1"))
    company.files["/links.html"] = f'<a href="/files/{c[0]}">{c[0]}</a>'.encode()
    project.put(wheel("b", "1"))
    text = f"pip: [a, b, c]\nfind_links: [wheels, {company.url}/links.html]\npip_index: {{tool: {index(company)}}}"
    assert project.lock(text) == {"a": "1", "b": "1", "c": "1"}
    assert project.packages["tool"].version == "1"


@pytest.mark.parametrize("status", [401, 403, pytest.param(503, marks=pytest.mark.slow)])
def test_t22_an_index_that_fails_is_not_passed_over(project, public, company, monkeypatch, status):
    publish(public, wheel("ours", "9"))

    class Failing(company.RequestHandlerClass):
        def do_GET(self):
            self._answer(404 if self.path.endswith("/pip/") else status, b"")

    company.RequestHandlerClass = Failing
    assert str(status) in project.refusal(f"pip: [ours]\nextra_index_urls: [{index(company)}]", error=MachineError)


def test_t22_offline_is_no_way_round(project, public, company):
    publish(public, wheel("ours", "9"))
    publish(company, wheel("ours", "1"))
    project.lock("pip: [ours]")
    project.lock_file.unlink()
    project.refusal(f"pip: [ours]\nextra_index_urls: [{index(company)}]", offline=True, error=MachineError)


@pytest.mark.parametrize("in_profile", [True, False])
def test_t22_a_publishers_old_copies_do_not_hide_the_originals(project, public, company, monkeypatch, in_profile):
    old = [wheel("numpy", "1"), wheel("requests", "1")]
    publish(company, wheel("torch", "2+cu118", "numpy", "requests>=2", "triton"), wheel("triton", "1"), *old)
    publish(public, wheel("torch", "3"), wheel("numpy", "2"), wheel("requests", "2"), wheel("triton", "9"), *old)
    publish(public, wheel("pip", "1"))
    if not in_profile:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index(company))
    found = project.lock("", f"--extra-index-url {index(company)}\n" * in_profile + "torch==2+cu118")
    assert found == {"numpy": "2", "requests": "2", "torch": "2+cu118", "triton": "1"}


def test_t22_a_misspelt_pip_index_key(project, public, company):
    publish(public, wheel("our_lib", "9"))
    publish(company, wheel("our_lib", "1"), wheel("unused", "1"), wheel("hidden", "1"))
    misspelt = f"pip_index: {{our-lbi: {index(company)}}}"
    assert "did you mean our-lib?" in project.refusal(f"pip: [our-lib]\n{misspelt}")
    assert "did you mean hidden?" in project.refusal(f"pip: [hidden]\npip_index: {{hiden: {index(company)}}}")
    middle = project.directory / "middle.yaml"
    middle.write_text(f"extends: parent.yaml\n{misspelt}")
    assert "middle.yaml:2" in project.refusal("pip: [our-lib]", parent="middle.yaml")
    middle.write_text(f"extends: parent.yaml\npip_index: {{unused: {index(company)}}}")
    assert project.lock() == {"our-lib": "9"}


def test_t22_a_new_index_replaces_the_public_choice(project, public, company):
    publish(public, wheel("a", "9"), wheel("b", "1"))
    publish(company, wheel("a", "1"), b := wheel("b", "1", files={"ours": ""}))
    project.lock("pip: [a, b]")
    assert project.lock(f"pip: [a, b]\nextra_index_urls: [{index(company)}]") == {"a": "1", "b": "1"}
    assert project.packages["b"].sha256 == sha256(b[1])


def test_t6_a_rebuilt_wheel_in_find_links(project, public):
    publish(public, wheel("needed", "1"))
    project.put(wheel("a", "1"))
    project.lock("pip: [a]\nfind_links: [wheels]")
    project.put(rebuilt := wheel("a", "1", "needed"))
    envgen("lock", project.path, "--check", code=1)
    assert project.lock() == {"a": "1", "needed": "1"}
    assert project.packages["a"].sha256 == sha256(rebuilt[1])
    assert project.is_current()


def test_t6_wheels_that_are_replaced_removed_or_added(project, public):
    publish(public, wheel("a", "1", files={"public": ""}), wheel("b", "9"))
    project.put(wheel("other", "1"))
    first = project.put(wheel("a", "2"))
    assert project.lock("pip: [a, b]\nfind_links: [wheels]") == {"a": "2", "b": "9"}
    first.unlink()
    second = project.put(wheel("a", "1"))
    assert project.lock() == {"a": "1", "b": "9"}
    project.put(wheel("b", "1"))
    assert project.lock() == {"a": "1", "b": "1"}
    second.unlink()
    project.lock()
    assert project.packages["a"].sha256 == sha256(public.files[f"/files/{second.name}"])


def test_t6_swapped_wheels_and_one_whose_marker_is_false(project):
    one, two = wheel("a", "1"), wheel("a", "1", files={"two": ""})
    paths = [project.put(one, "old"), project.put(two, "new"), project.put(wheel("b", "1"))]
    markers = ['python_version < "3.8"', 'python_version >= "3.8"', 'os_name == "nt"']
    specs = [f"{path} ; {marker}" for path, marker in zip(paths, markers, strict=True)]
    assert project.lock(f"pip: {json.dumps(specs)}") == {"a": "1"}
    assert project.is_current()
    project.put(two, "old")
    project.put(one, "new")
    project.lock()
    assert project.packages["a"].sha256 == sha256(two[1])


def test_t6_a_checkout_without_its_wheels_is_current_and_takes_no_public_one(project, public):
    publish(public, wheel("a", "9"), wheel("b", "1"))
    project.put(wheel("a", "1"))
    project.lock("pip: [a]\nfind_links: [wheels]")
    shutil.rmtree(project.directory / "wheels")
    assert project.lock() == {"a": "1"}
    (project.directory / "wheels").mkdir()
    assert project.lock() == {"a": "1"}
    assert "lock --upgrade" in project.refusal("pip: [a, b]\nfind_links: [wheels]")


def test_t6_an_older_lock_is_judged_by_what_can_be_seen(project):
    project.put(wheel("a", "1"))
    project.lock("", "--no-index\n--pre\n-f wheels\na")
    project.forget_new_parts()
    before = project.lock_file.read_bytes()
    project.lock()
    assert project.lock_file.read_bytes() == before
    project.put(rebuilt := wheel("a", "1", files={"new": ""}))
    project.lock()
    assert project.packages["a"].sha256 == sha256(rebuilt[1])


def test_t23_an_edit_of_find_links_makes_the_lock_stale(project, public, company):
    publish(public, wheel("a", "1"))
    company.files["/links.html"] = b"<html></html>"
    for directory in ("one", "two"):
        (project.directory / directory).mkdir()
    project.lock("pip: [a]")
    for links in ("one", "two", f"{company.url}/links.html", ""):
        before = project.lock_file.read_text()
        project.write(f"pip: [a]\nfind_links: [{links}]")
        assert links != "one" or not project.is_current()
        project.lock()
        assert project.lock_file.read_text() != before


@pytest.mark.parametrize("by_url", [False, True])
def test_an_unrelated_edit_does_not_pin_a_changed_file(project, public, by_url):
    publish(public, a := wheel("a", "1"), wheel("b", "1"))
    spec = f"{public.url}/files/{a[0]}" if by_url else "a"
    project.lock(f"pip: ['{spec}']")
    replace_on(public, changed := wheel("a", "1", files={"changed": ""}))
    assert "lock --upgrade" in project.refusal(f"pip: ['{spec}', b]")
    assert "lock --upgrade" in project.refusal(f"pip: ['{spec}']\nas_of: {AS_OF}")
    project.lock(f"pip: ['{spec} --hash=sha256:{sha256(changed[1])}']")
    assert project.packages["a"].sha256 == sha256(changed[1])


@pytest.mark.slow
def test_an_unrelated_edit_does_not_pin_a_changed_conda_file(tmp_path):
    path = small_profile(tmp_path)
    locked = next(package for package in lock_profile(path).packages if package.name == "zlib")
    lock_file = path.with_suffix(".lock")
    lock_file.write_text(lock_file.read_text().replace(locked.sha256, "0" * 64))
    path.write_text(path.read_text() + "conda: [bzip2]")
    assert "lock --upgrade" in envgen("lock", path, code=2).stderr
    envgen("lock", path, "--upgrade")


@pytest.mark.slow
def test_t6_build_gets_the_new_bytes_and_locked_refuses(engine, tmp_path):
    path = small_profile(tmp_path, "pip: [a]\nfind_links: [wheels]")
    (tmp_path / "wheels").mkdir()
    for text in ("one", "two"):
        name, content = wheel("a", "1", files={"a.py": f"print({text!r})"})
        (tmp_path / "wheels" / name).write_bytes(content)
        envgen("build", path, "--locked", code=2)
        envgen("build", path)
        assert envgen("run", path, "--", "python", "-m", "a").stdout.strip() == text
