"""Which files of its checks a push leaves attached to an image."""

import io
import json
import tarfile
from datetime import datetime, timedelta

import pytest

import envgen as api
from envgen.engine.registry_settings import RegistrySettings
from envgen.fetch.registry import Manifest, Repository
from envgen.fetch.registry_session import RegistrySession
from envgen.image.manifest import MANIFEST_TYPE
from envgen.local.files import local_files
from envgen.registry import check_files, referrers
from envgen.registry.named import Attached
from envgen.registry.publisher import Publisher
from envgen.store import Store

IMAGE = Manifest(MANIFEST_TYPE, b"{}")


class Team(api.Listener):
    """Pushes the checks' files of a profile whose image stays the same, and reads them as a pull by name does."""

    def __init__(self, repository, directory):
        self.repository, self.directory, self.warnings = repository, directory, []
        self.write(one="first", two="second")
        self.profile = directory / "one.yaml"
        self.profile.write_text("checks: [script: one.sh, command: 'true', script: two.sh]")

    def warning(self, text):
        self.warnings.append(text)

    def write(self, **scripts):
        for name, text in scripts.items():
            (self.directory / f"{name}.sh").write_text(text)

    def push(self, *, with_own=True, signing=False):
        profile, store = api.load_profile(self.profile), Store(self.directory / "store")
        publisher = Publisher(self.repository, store, None)
        with api.listening(self), local_files(profile, store) as files:
            publisher.attach(
                IMAGE, [], check_files.files_to_publish(profile, files, with_own=with_own), signing=signing
            )
        return publisher.new

    def pull(self):
        if (content := Attached(self.repository, IMAGE.digest, None).check_files()) is None:
            return None
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            return {member.name: tar.extractfile(member).read().decode() for member in tar if member.isreg()}


@pytest.fixture
def team(stand_in, tmp_path):
    session = RegistrySession(RegistrySettings(host=stand_in.host, silence=60, is_insecure=True))
    yield Team(Repository(session, "one", writing=True), tmp_path)
    session.close()


@pytest.mark.parametrize("has_api", [False, True])
def test_the_last_push_counts_whatever_the_clocks_say(team, stand_in, monkeypatch, has_api):
    class Ahead(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=4000)

    stand_in.has_referrers_api = has_api
    with monkeypatch.context() as patch:
        patch.setattr(referrers, "datetime", Ahead)
        team.push()
    for text in ("edited", "first"):
        team.write(one=text)
        assert team.push() == ["checks"] and team.pull()["0/script/one.sh"] == text


@pytest.mark.parametrize("date", ["yesterday", "9999-12-31T23:59:59.999999Z", "2999-01-01T00:00:00+14:00"])
def test_a_date_that_another_tool_wrote_does_not_keep_old_files_in_front(team, stand_in, date):
    team.push()
    place = ("one", IMAGE.digest.replace(":", "-"))
    kind, content = stand_in.manifests[place]
    (index := json.loads(content))["manifests"][0]["annotations"]["org.opencontainers.image.created"] = date
    stand_in.manifests[place] = (kind, json.dumps(index).encode())
    team.write(one="edited")
    team.push()
    assert team.pull()["0/script/one.sh"] == "edited"


def test_a_push_that_may_not_publish_files_sends_none_and_leaves_no_stale_ones(team, stand_in):
    assert team.push(with_own=False) == [] and team.pull() is None
    team.push()
    assert team.push(with_own=False) == [] and len(team.pull()) == 2 and not team.warnings

    team.write(one="private")
    assert team.push(with_own=False) == ["checks"] and team.pull() == {}
    assert not any(b"private" in blob for blob in stand_in.blobs.values())
    assert team.push(with_own=False) == []
    assert len(team.warnings) == 1 and "--with-checks" in team.warnings[0]


def test_a_signed_push_says_that_it_holds_its_files_back(team):
    team.push(with_own=False, signing=True)
    assert team.pull() == {}


def test_files_that_are_too_large_stay_behind_alone(team, monkeypatch):
    monkeypatch.setattr(check_files, "MOST_BYTES", 10_000)
    team.push()
    team.write(one="large" * 2000)
    team.push()
    assert team.pull() == {"2/script/two.sh": "second"} and team.warnings[0].endswith("cannot run: one.sh")
    team.write(two="large" * 2000)
    team.push()
    assert team.pull() == {}


def test_the_files_of_built_in_checks_are_always_published(team):
    team.profile.write_text("extends: gpu-dump\nchecks: [script: one.sh]")
    team.push(with_own=False)
    assert {name.rpartition("/")[2] for name in team.pull()} == {"check_dump.py"}


def test_a_referrer_that_was_deleted_is_attached_again(team, stand_in):
    team.push()
    for place in [place for place, (_, content) in stand_in.manifests.items() if b'"subject"' in content]:
        del stand_in.manifests[place]
    with pytest.raises(api.MachineError, match="missing"):
        team.pull()
    assert team.push() == ["checks"] and len(team.pull()) == 2


def test_a_mount_that_does_not_travel_is_a_warning(team):
    team.profile.write_text("mounts: ['./data:/data', './out:/out:rw', /opt/shared]\nchecks: [command: ls /data]")
    team.push()
    assert len(team.warnings) == 1 and "mounts at /data," in team.warnings[0]
