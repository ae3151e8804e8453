"""pytest fixtures that give a test a running container of a profile.

pytest loads this in every run wherever envgen is installed, so the rest of envgen is imported only by a fixture.
For the same reason it uses nothing that pytest 6.2 lacks.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn
from weakref import WeakKeyDictionary

import pytest

if TYPE_CHECKING:
    from envgen.api.container import Container
    from envgen.profile.keys import Profile
    from envgen.verify.report import Report

_USAGE = "envgen(profile=None, *, route=None, set={}, needs=None)"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("envgen")
    group.addoption("--envgen-profile", metavar="PROFILE", help="The profile for tests whose marker names none.")
    group.addoption("--envgen-image", metavar="REF", help="Verify and use this image instead of building one.")
    group.addoption("--envgen-locked", action="store_true", help="Refuse to change or complete a lock.")
    parser.addini("envgen_profile", "The default for --envgen-profile; a path is relative to the root directory.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_USAGE}: the profile behind envgen_container, and the device that it needs")


@dataclass(frozen=True)
class _Wanted:
    profile: str | Path | None = None
    route: str | None = None
    set: Mapping[str, object] | None = None
    needs: str | None = None


@dataclass(frozen=True)
class _Image:
    profile: Profile
    report: Report


_IMAGES: WeakKeyDictionary[pytest.Config, dict[str, _Image | str]] = WeakKeyDictionary()
"""Each profile's image, or why there is none, so that neither a build nor a failure is repeated."""


@pytest.fixture
def envgen_report(request: pytest.FixtureRequest) -> Report:
    """The verdict on the profile's image, which is built and verified once in a run."""
    return _image(request, _wanted(request)).report


@pytest.fixture
def envgen_container(request: pytest.FixtureRequest) -> Iterator[Container]:
    """A running container of the profile's image, for this test alone. The image must not fail its checks."""
    from envgen.api.container import open_container
    from envgen.errors import EnvgenError

    image = _image(request, wanted := _wanted(request))
    if failed := [check for check in image.report.checks if check.status == "failed"]:
        lines = "".join(f"\n  {check.name} on {check.device}: {check.reason}" for check in failed)
        _fail(f"the image of {image.profile.name} fails its checks:{lines}")
    devices = [*image.profile.devices, *(check.accelerator for check in image.profile.checks)]
    if wanted.needs and wanted.needs not in devices:
        _fail(f"the test needs {wanted.needs!r}, which is not among the `devices` of {image.profile.name}")
    with ExitStack() as stack:
        try:
            container: Container | str = stack.enter_context(open_container(image.profile, image.report.image))
        except EnvgenError as error:
            container = str(error)
        if isinstance(container, str):
            _fail(container)
        if wanted.needs and wanted.needs not in container.devices:
            pytest.skip(container.missing_devices[wanted.needs])
        yield container


def _wanted(request: pytest.FixtureRequest) -> _Wanted:
    """The markers from the module inwards, each adding to the last; then an indirect parameter."""
    values: dict[str, Any] = {}
    for marker in reversed(list(request.node.iter_markers("envgen"))):
        if len(marker.args) > 1 or not marker.kwargs.keys() <= _Wanted.__annotations__.keys():
            _fail(f"the marker is {_USAGE}")
        values |= {**dict(zip(["profile"], marker.args, strict=False)), **marker.kwargs}
    if hasattr(request, "param"):
        values["profile"] = request.param
    return _Wanted(**values)


def _image(request: pytest.FixtureRequest, wanted: _Wanted) -> _Image:
    config = request.config
    file = getattr(request, "path", None) or Path(request.node.fspath)  # pytest 6 has only the latter
    choices = (
        (wanted.profile, file.parent),
        (config.getoption("envgen_profile"), config.invocation_params.dir),
        (config.getini("envgen_profile"), config.rootpath),
    )
    if not (chosen := next(((str(name), place) for name, place in choices if name), None)):
        _fail(
            "no profile is named: add @pytest.mark.envgen(PROFILE), --envgen-profile, or envgen_profile to the ini file"
        )
    known, key = _IMAGES.setdefault(config, {}), repr((chosen, wanted.route, wanted.set))
    if key not in known:
        known[key] = _prepare(config, *chosen, wanted)
    if isinstance(image := known[key], str):
        _fail(image)
    return image


def _prepare(config: pytest.Config, name: str, directory: Path, wanted: _Wanted) -> _Image | str:
    from envgen.api.build import build_image
    from envgen.api.verify import verify_image
    from envgen.errors import BuildError, EnvgenError
    from envgen.inventory.lookup import NotBuiltError
    from envgen.profile.finding import find_profile
    from envgen.profile.load import load_profile
    from envgen.progress import listening
    from envgen.terminal.progress import Lines

    overrides = {key: str(value) for key, value in (wanted.set or {}).items()}
    try:
        profile = load_profile(find_profile(name, directory), route=wanted.route, overrides=overrides)
        with listening(Lines(verbose=False)):
            if reference := config.getoption("envgen_image"):
                return _Image(profile, verify_image(profile, reference))
            with suppress(NotBuiltError):  # one that was pulled or loaded will do
                return _Image(profile, verify_image(profile, reuse=True))
            return _Image(profile, build_image(profile, locked=config.getoption("envgen_locked")))
    except EnvgenError as error:
        return f"{error}\n  full log: {error.log}" if isinstance(error, BuildError) and error.log else str(error)


def _fail(message: str) -> NoReturn:
    pytest.fail(f"envgen: {message}", pytrace=False)
