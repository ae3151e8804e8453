"""The keys `user` and `labels`, in every output."""

import pytest

from envgen import load_profile, open_container
from envgen.errors import InputError
from envgen.image.account import account_of
from envgen.image.plan import make_plan
from envgen.render.apptainer import definition
from envgen.render.dockerfile import standalone
from tests.images import bare_profile, tag_of
from tests.support import PREFIX, envgen, output_of, report_of, statuses, tasks_in

AWKWARD = r"""$HOME "a"  \ `b` é"""
LABELS = f"labels: {{org.opencontainers.image.version: 1.10, day: 2020-01-01, 'a[0]': '{AWKWARD}'}}\n"
WRITTEN = {"org.opencontainers.image.version": "1.10", "day": "2020-01-01", "a[0]": AWKWARD}
WINDOWS = "platform: windows/amd64\nbase: example.org/windows:1\n"
IN_APP = "workdir: /app\nrun: ['mkdir /app; id -u > /app/step; echo > /app/private; chmod 600 /app/private']\n"
ABOUT_USER = 'touch new "$HOME/new"; echo $(id -u) $(id -g) $(id -un) $(id -gn) $(cat step) $(stat -c %u . step)'


@pytest.fixture
def plan_of(tmp_path):
    def plan_of(text):
        (tmp_path / "p.yaml").write_text(text, encoding="utf-8")
        return make_plan(load_profile(tmp_path / "p.yaml"), None)

    return plan_of


@pytest.mark.parametrize(
    ("written", "user"), [("1000", "1000"), ("'1000'", "1000"), ("0100:00", "100:0"), ("www-data:50", "www-data:50")]
)
def test_the_dockerfile_ends_as_the_user(plan_of, written, user):
    assert f"\nUSER {user}\nCMD" in standalone(plan_of(f"user: {written}")).text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"user: '{user}'", "is not a user") for user in ("a b", "1:", ":1", "1:2:3", "-1", "$USER", "2147483648")),
        ("labels: {envgen.inputs: x}", "are envgen's own"),
        ("labels: {Envgen.Profile: x}", "are envgen's own"),
        ("labels: {'a b': x}", "is not a name for a label"),
        ('labels: {a: "x\\ny"}', "holds a line break"),
        ("labels: {com.example.token: s3cr3t-s3cr3t}", "holds a password or a token"),
        ("labels: {source: 'https://me:s3cr3t@example.org/repo'}", "holds a login"),
        (f"user: 1000\n{WINDOWS}", "is not a Windows account"),
    ],
)
def test_what_cannot_work_is_refused_at_its_line(plan_of, text, cause):
    with pytest.raises(InputError, match=rf"p\.yaml:1: .*{cause}") as caught:
        plan_of(text)
    assert "s3cr3t" not in str(caught.value)


def test_labels_merge_with_a_parents_and_reach_every_rendered_file(plan_of, tmp_path):
    (tmp_path / "parent.yaml").write_text("labels: {day: earlier, team: ours}")
    plan = plan_of(f"extends: parent.yaml\n{LABELS}")
    assert plan.labels.items() >= (WRITTEN | {"team": "ours", "envgen.profile": "p"}).items()
    assert r'a[0]="\$HOME \"a\"  \\ `b` é"' in standalone(plan).text
    assert f"\na[0] {AWKWARD}\n" in definition(plan, ()).text
    windows = standalone(plan_of(f"{WINDOWS}{LABELS}user: User Manager\\ContainerUser")).text
    assert r'a[0]="`$HOME `"a`"  \ ``b`` é"' in windows and 'USER "User Manager\\ContainerUser"' in windows


def test_a_directory_of_the_system_is_never_given_to_the_user(plan_of):
    directories = ["/", "/opt", "/usr/local/bin", "//etc/", "/opt/conda/lib", "/var/log", "/opt/app", "/usr/src/app"]
    given = [account_of(plan_of(f"user: 7\nworkdir: {one}")).workdir for one in directories]
    assert list(filter(None, given)) == ["/opt/app", "/usr/src/app"]


@pytest.mark.parametrize("flags", [[], pytest.param(["--plain"], marks=pytest.mark.slow)], ids=["prepared", "plain"])
def test_a_number_gets_a_name_a_home_and_its_workdir(engine, tmp_path, flags):
    path = bare_profile(tmp_path, f"user: 4321\n{IN_APP}{LABELS}checks: [{{command: '! cat private'}}]")
    report = report_of("build", path, *flags)
    config = engine.images.get(report["image"]).attrs["Config"]
    assert report["verified"] and config["User"] == "4321" and config["Labels"].items() >= WRITTEN.items()
    assert output_of(engine, report["image"], "sh", "-ec", ABOUT_USER) == "4321 4321 user4321 group4321 0 4321 0\n"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--plain"]], ids=["prepared", "plain"])
def test_a_name_must_be_in_the_image(engine, tmp_path, flags):
    path = bare_profile(tmp_path, f"user: app:staff\n{IN_APP}")
    failed = envgen("build", path, *flags, code=4 if flags else 2)
    assert "app in /etc/passwd" in failed.stderr
    path.write_text(path.read_text().replace("mkdir /app", "useradd -u 77 app; mkdir /app"))
    image = report_of("build", path, *flags)["image"]
    assert output_of(engine, image, "sh", "-ec", ABOUT_USER) == "77 50 app staff 0 77 0\n"


@pytest.mark.slow
def test_the_other_commands_take_such_an_image(engine, tmp_path):
    checks = "checks: [{name: who, command: id -u, stdout: '^4321$'}, {name: read, script: read.sh}]"
    (tmp_path / "read.sh").write_text("cat /etc/envgen/profile.lock > copy\n")
    path = bare_profile(tmp_path, f"user: 4321:4322\n{IN_APP}{LABELS}{checks}")
    first = report_of("build", path, "--tag", f"{PREFIX}first")["image"]
    path.write_text(path.read_text().replace("2020-01-01", "2021-01-01"))
    assert not [task for task in tasks_in(envgen("build", path).stderr) if "step" in task]
    old, new = (engine.images.get(name).attrs["RootFS"]["Layers"] for name in (first, tag_of(path)))
    assert old[:-1] == new[:-1] and old[-1] != new[-1]
    assert set(statuses(report_of("verify", path, "--image", first)).values()) == {"passed"}
    assert report_of("diff", first, tag_of(path))["changes"] == []
    envgen("run", path, "--", "sh", "-c", "touch made", cwd=tmp_path)
    assert (tmp_path / "made").stat().st_uid == path.stat().st_uid
    with open_container(path) as container:
        container.put(b"", "file")
        assert container.run("stat -c %u:%g file").stdout == "4321:4322\n"
    child = tmp_path / f"{PREFIX}child.yaml"
    child.write_text(f"base: {tag_of(path)}\nlabels: {{day: later}}\nrun: [cat /app/private]")
    config = engine.images.get(report_of("build", child)["image"]).attrs["Config"]
    assert (config["User"], config["Labels"]["day"], config["Labels"]["a[0]"]) == ("1000:1000", "later", AWKWARD)
