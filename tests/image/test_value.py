"""What goes into an image's ID is a stored format."""

from envgen.image import history
from envgen.image.value import Image
from envgen.lock.entry import Package
from envgen.store.records import Layer


def package(name, size):
    return Package(kind="pip", name=name, version="1.0", stage="image", file=f"{name}.whl", size=size, sha256="0" * 64)


def test_the_config_has_the_bytes_that_it_always_had():
    image = Image.of([Layer("a" * 64, 1, history.RECORDS)], "linux/amd64", {"User": "1", "Cmd": ["x"]})
    assert image.config().decode() == (
        '{"architecture":"amd64","config":{"Cmd":["x"],"User":"1"},"created":"2020-01-01T00:00:00Z",'
        '"history":[{"created":"2020-01-01T00:00:00Z","created_by":"envgen: the profile and its lock"}],'
        f'"os":"linux","rootfs":{{"diff_ids":["sha256:{"a" * 64}"],"type":"layers"}}}}'
    )


def test_the_history_names_packages_as_it_always_did():
    packages = [package(name, size) for size, name in enumerate("abcdef")]
    assert history.of_packages(packages[:1]) == "pip: a 1.0"
    assert history.of_packages(packages[:4]) == "pip: d, c, b, a"
    assert history.of_packages(packages) == "pip: f, e, d, c and 2 more"


def test_a_fingerprint_does_not_depend_on_how_an_engine_spells_an_empty_setting():
    def fingerprint(**settings):
        return Image(platform="linux/amd64", layers=("a" * 64,), settings=settings).fingerprint

    assert fingerprint(Cmd=["x"]) == fingerprint(Cmd=["x"], Entrypoint=None, User="", Volumes={}, Hostname="other")
    assert fingerprint(Cmd=["x"]) != fingerprint(Cmd=["x"], User="0")
