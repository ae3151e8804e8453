"""The plan of an image: what each of its stages holds, from a profile and its lock entry.

The layer builder and every renderer read the plan, so that what `render` prints is what `build` verified.

    base -> system --> packages ---------------> final
                   \\-> toolchain -> each build --/
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct

from envgen.data.devices import DeviceKind, device_kinds
from envgen.image import layout
from envgen.image.layout import Setting
from envgen.image.program import Program, program_of
from envgen.image.value import PROFILE_LABEL, ROLE_LABEL
from envgen.lock.entry import CHECKS, SPARE, BasePin, DownloadPin, Entry, ModelPin, Package, SourcePin, TreePin
from envgen.lock.format import lock_text
from envgen.lock.request import conda_specs, source_pins, toolchain_apt
from envgen.profile.export import as_in_image, profile_yaml
from envgen.profile.keys import Build, Copy, Link, Profile, Source
from envgen.profile.requirement import repository_at
from envgen.profile.trees import project_origin
from envgen.text import shell
from envgen.text.urls import file_name

SourceForm = Literal["git", "directory", "archive", "file", "missing"]
"""An archive is unpacked, and a file is put there as it is. A missing one must be supplied, and has not been."""


class Packages(Struct, frozen=True):
    """Locked packages, by the installer that they are for."""

    apt: list[Package] = []
    conda: list[Package] = []
    pip: list[Package] = []


class Specs(Struct, frozen=True):
    """Packages as the profile words them, for where there is no lock."""

    apt: Sequence[str]
    conda: Sequence[str]
    pip: Sequence[str]


class Stage(Struct, frozen=True):
    """What a stage adds to the system."""

    packages: Packages
    specs: Specs
    env: dict[str, Setting]


class Steps(Struct, frozen=True):
    """Commands of the profile's, each of which makes a layer."""

    shell: tuple[str, ...]
    directory: str
    written: Sequence[str]

    @property
    def strict(self) -> list[str]:
        """As they are run: a failure in any line or pipe fails the step."""
        return [shell.strict(step) for step in self.written]


class PlacedSource(Struct, frozen=True):
    """A source, and where a build finds it."""

    source: Source
    pin: SourcePin
    form: SourceForm
    directory: str
    stated_hash: str | None

    @property
    def file(self) -> str:
        return self.pin.file or self.pin.name


class SourceBuild(Struct, frozen=True):
    """A stage on the toolchain. Its last step gathers, under layout.KEPT, what goes into the image."""

    name: str
    sources: list[PlacedSource]
    files: list[Copy]
    """Its patches and `files`."""
    env: dict[str, Setting]
    steps: Steps


class PlacedTree(Struct, frozen=True):
    """A directory or a repository under `pip`."""

    pin: TreePin
    spec: str
    """Its line in the profile. A repository that another tree needs has none."""
    origin: str | None
    """Of a directory: how its files are selected on this machine."""

    @property
    def directory(self) -> str:
        return layout.tree_directory(self.pin.name)

    @property
    def subdirectory(self) -> str:
        return repository_at(self.pin.git).subdirectory if self.pin.git else ""


class PlacedModel(Struct, frozen=True):
    """A model, laid out as in huggingface_hub's cache."""

    pin: ModelPin

    @property
    def directory(self) -> str:
        return f"{layout.MODELS}/models--{self.pin.repo.replace('/', '--')}"

    @property
    def snapshot(self) -> str:
        """The directory of its files."""
        return f"{self.directory}/snapshots/{self.pin.commit}"

    @property
    def references(self) -> list[str]:
        """The files that name its commit. `main` is one, so that its name alone loads the locked revision."""
        names = {"main", self.pin.revision or "main"} - {self.pin.commit}
        return [f"{self.directory}/refs/{name}" for name in sorted(names)]


class Plan(Struct, frozen=True, kw_only=True):
    """What the image of a profile holds, in the order that it is put in."""

    profile: Profile
    """For its name and platform, the places of its packages, and the file and line of a setting."""
    locked: bool
    """Whether its packages are pinned. If not, the stages have only their `specs`."""
    base: BasePin | None
    """The profile's own. With none, the base is made of `system.apt`."""
    debian_snapshot: str | None
    packages: tuple[Package, ...]
    """Those of every stage but that of the checks, which no build sees."""
    system: Packages
    """The base's Debian packages, and Python with its libraries."""
    python: Package | None
    system_env: dict[str, Setting]
    image: Stage
    toolchain: Stage
    sdist_tools: dict[str, list[Package]]
    """What builds each sdist and each of `trees`, by its name."""
    trees: list[PlacedTree]
    builds: list[SourceBuild]
    links: tuple[Link, ...]
    copies: tuple[Copy, ...]
    downloads: dict[str, DownloadPin]
    """The locked ones among `copies`, by URL."""
    models: list[PlacedModel]
    """The locked ones, in the profile's order."""
    run: Steps
    defaults: dict[str, Setting]
    """Variables that are set last, so that a step, which runs as root, leaves nothing of root's in the user's home."""
    records: dict[str, bytes]
    """The profile and its lock, for layout.RECORDS. Local files appear in them by name only."""
    labels: dict[str, str]
    program: Program
    user: str = layout.USER

    def hash_of(self, download: Copy) -> str | None:
        """What a URL's file must have, by the lock or else by the profile."""
        pin = self.downloads.get(download.origin)
        return pin.sha256 if pin else self.profile.downloads[download.origin]


def make_plan(profile: Profile, entry: Entry | None) -> Plan:
    """Without an `entry`, nothing in the plan is pinned."""
    if not profile.runs_on.is_linux:
        from envgen.profile.windows import check_windows_profile

        check_windows_profile(profile)
    pins = {pin.name: pin for pin in (entry.sources if entry else source_pins(profile))}
    pinned = entry if entry and not entry.has_unresolved_base else None
    packages = tuple(one for one in pinned.packages if one.stage not in (CHECKS, SPARE)) if pinned else ()
    image = Stage(
        _of_stages(packages, "image"),
        Specs(profile.apt, conda_specs(profile), profile.pip),
        _models_env(profile) | layout.settings_from(profile.env, _paths(profile)),
    )
    toolchain = Stage(
        _of_stages(packages, "toolchain"),
        Specs(toolchain_apt(profile), profile.toolchain.conda, profile.toolchain.pip),
        {"BASH_ENV": Setting(layout.BUILD_ENV), **layout.settings_from(profile.toolchain.env, profile.toolchain.paths)},
    )
    system = _of_stages(packages, "base", "python")
    has_conda = bool(system.conda or image.packages.conda) if pinned else bool(image.specs.conda)
    trees = [_placed_tree(profile, pin) for pin in (pinned.trees if pinned else ())]
    built_by_pip = [*(one.name for one in packages if one.is_sdist), *(tree.pin.name for tree in trees)]
    models = {pin.repo: pin for pin in (entry.models if entry else ())}
    return Plan(
        profile=profile,
        locked=pinned is not None,
        base=_base(profile, entry),
        debian_snapshot=pinned.debian_snapshot if pinned else None,
        packages=packages,
        system=system,
        python=pinned.python if pinned else None,
        system_env=_system_env(has_conda),
        image=image,
        toolchain=toolchain,
        sdist_tools={name: _of_stages(packages, f"sdist:{name}").pip for name in built_by_pip},
        trees=trees,
        builds=[_source_build(profile, name, pins) for name in profile.builds],
        links=profile.links,
        copies=profile.copy,
        downloads={pin.url: pin for pin in (entry.downloads if entry else ())},
        models=[PlacedModel(models[model.repo]) for model in profile.models if model.repo in models],
        run=Steps(shell.ANY_SH if profile.base else shell.DEBIAN_SH, layout.WORKSPACE, profile.run),
        defaults=_defaults(profile),
        records=_records(profile, entry),
        labels=_labels(profile),
        program=program_of(profile) if profile.runs_on.is_linux else Program(),
        user=profile.user or layout.USER,
    )


def copy_batches(profile: Profile) -> list[tuple[Copy, ...]]:
    """`copy` in order, cut wherever it changes between local files and URLs. Each batch is a layer.

    So editing a file does not write a large download again. The first batch is local, since `links` go with it.
    """
    batches = [tuple(batch) for _, batch in groupby(profile.copy, key=lambda copy: copy.is_download)]
    starts_locally = bool(batches) and not batches[0][0].is_download
    return [(), *batches] if profile.links and not starts_locally else batches


def _of_stages(packages: Sequence[Package], *stages: str) -> Packages:
    def of_kind(kind: str) -> list[Package]:
        return [package for package in packages if package.kind == kind and package.stage in stages]

    return Packages(of_kind("apt"), of_kind("conda"), of_kind("pip"))


def _base(profile: Profile, entry: Entry | None) -> BasePin | None:
    if entry and entry.base:
        return entry.base
    return BasePin(image=profile.base) if profile.base else None


def _system_env(has_conda: bool) -> dict[str, Setting]:
    programs = Setting(f"{layout.PREFIX}/bin:{layout.HOME}/.local/bin", prepends=True)
    return ({"PATH": programs} if has_conda else {}) | {"LANG": Setting("C.UTF-8")}


def _models_env(profile: Profile) -> dict[str, Setting]:
    """For a client that layout.MODEL_FINDER does not reach, such as the Python of a base."""
    return {"HF_HUB_CACHE": Setting(layout.MODELS, is_default=True)} if profile.models else {}


def _devices(profile: Profile) -> list[DeviceKind]:
    """Those that a Linux image is made for."""
    names = {*profile.devices, *(check.needs for check in profile.checks), "cuda" if profile.cuda else None}
    return [kind for name, kind in device_kinds().items() if name in names and profile.runs_on.is_linux]


def _paths(profile: Profile) -> dict[str, tuple[str, ...]]:
    """The profile's `paths`, and after them the places where a cluster mounts the drivers of its devices."""
    paths = dict(profile.paths)
    for kind in _devices(profile):
        for name, directories in kind.paths.items():
            paths[name] = tuple(dict.fromkeys([*paths.get(name, ()), *directories]))
    return paths


def _defaults(profile: Profile) -> dict[str, Setting]:
    values = dict(layout.FOR_ANY_USER)
    for kind in _devices(profile):
        values |= kind.env
    defaults = {name: Setting(value, is_default=True) for name, value in values.items()}
    if profile.user:  # a base's HOME is that of its own user
        defaults["HOME"] = Setting(layout.HOME)
    return {name: setting for name, setting in defaults.items() if name not in profile.env}


def _records(profile: Profile, entry: Entry | None) -> dict[str, bytes]:
    records = {"profile.yaml": profile_yaml(as_in_image(profile), file_name).encode()}
    if entry:
        records["profile.lock"] = lock_text([entry]).encode()
    return records


def _labels(profile: Profile) -> dict[str, str]:
    base = {"org.opencontainers.image.base.name": profile.base} if profile.base else {}
    return {
        "org.opencontainers.image.title": profile.repository,
        "org.opencontainers.image.description": " ".join(profile.description.split()),
        **base,
        **dict(sorted(profile.labels.items())),
        ROLE_LABEL: "final",
        PROFILE_LABEL: profile.repository,
        "envgen.route": profile.route,
    }


def _source_build(profile: Profile, name: str, pins: Mapping[str, SourcePin]) -> SourceBuild:
    build = profile.builds[name]
    sources = [_placed(profile, pins[source]) for source in profile.sources_of(name)]
    patches = [
        Copy(origin=patch, to=f"{layout.SOURCES}/patches/{number}.patch")
        for number, patch in enumerate(build.patches, 1)
    ]
    files = [Copy(origin=file, to=f"{layout.SOURCES}/files/{file_name(file)}") for file in build.files]
    steps = [*(f"patch -p1 --batch -i {patch.to}" for patch in patches), *build.steps, _gather_step(build)]
    directory = sources[0].directory if sources else layout.SOURCES
    megabytes = max(1, round(build.memory_per_job * 1000))
    env = layout.settings_from({"MB_PER_JOB": str(megabytes), **build.env}, {})
    return SourceBuild(name, sources, patches + files, env, Steps(shell.BASH, directory, steps))


def _gather_step(build: Build) -> str:
    commands = [f"mkdir -p {layout.KEPT}"]
    if build.keep:
        kept = " ".join(map(layout.shell_pattern, build.keep))
        # From /, because cp 9.1 looks for the parents of an absolute path in the current directory.
        commands.append(f"env -C / cp -a --parents {kept} {layout.KEPT}")
    if build.wheels:
        wheels = " ".join(map(layout.shell_pattern, build.wheels))
        commands.append(f"{layout.PIP_INTO_KEPT} --no-index {wheels}")
    return " && ".join(commands)


def _placed(profile: Profile, pin: SourcePin) -> PlacedSource:
    source = profile.sources[pin.name]
    directory = f"{layout.SOURCES}/{source.into or pin.name}"
    return PlacedSource(source, pin, _form(source, pin), directory, profile.stated_hash(pin.name))


def _placed_tree(profile: Profile, pin: TreePin) -> PlacedTree:
    if pin.directory is None:
        return PlacedTree(pin, next((one.text for one in profile.trees if one.location == pin.git), ""), None)
    wanted = profile.directories[pin.directory]
    return PlacedTree(pin, wanted.text, project_origin(str(wanted.directory)))


def _form(source: Source, pin: SourcePin) -> SourceForm:
    if source.git:
        return "git"
    if not source.path and not source.archive:
        return "missing"
    if source.path and os.path.isdir(source.path):
        return "directory"
    return "archive" if source.unpack and layout.unpacks(pin.file or "") else "file"
