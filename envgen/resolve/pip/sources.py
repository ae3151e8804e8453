"""The metadata of sdists, repositories and directories: from their files, or else from a container."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.errors import BuildError, InputError, MachineError
from envgen.fetch.fetcher import Fetcher
from envgen.fetch.repositories import fetch_repository, find_revision
from envgen.local.build_code import declaration_hash
from envgen.local.checkout import checkout_version, version_from
from envgen.local.declared import safe_name
from envgen.lock.entry import Package, TreePin
from envgen.lock.ordering import parsed_version
from envgen.profile.requirement import Requirement
from envgen.profile.trees import BUILD_FILES
from envgen.resolve.pip.metadata import Metadata, SourceArchive, parse_metadata
from envgen.resolve.pip.releases import normal_version
from envgen.resolve.pip.sdist import SourceCode, read_commit, read_directory, read_sdist
from envgen.resolve.setup_job import Described
from envgen.text.credentials import public
from envgen.text.urls import file_name

Describe = Callable[[str, SourceCode, str | None], Described]
"""Runs a source's build as far as its metadata. It is given a name, and any version that git would tell the build."""


class PinnedTree(Struct, frozen=True):
    """A directory or a repository that has been read."""

    pin: TreePin
    source: SourceCode


class SourceReader:
    """What a resolver asks about everything that is no wheel.

    Without `run`, what would have to be run counts as needing nothing. `previous` are pins to keep.
    """

    def __init__(
        self, fetcher: Fetcher, as_of: str | None = None, run: Describe | None = None, previous: Sequence[TreePin] = ()
    ) -> None:
        self._fetcher = fetcher
        self._profile = fetcher.profile
        self._as_of = as_of or fetcher.profile.as_of
        self._run = run
        self._previous = previous
        self._sdists: dict[str, SourceCode] = {}
        self._described: dict[SourceCode, Described] = {}
        self.trees: dict[str, PinnedTree] = {}

    def sdist(self, archive: SourceArchive) -> Metadata:
        source = self._sdists[archive.path.name] = read_sdist(archive.path, archive.file, archive.uploaded)
        packed = parse_metadata(source.read("PKG-INFO") or "")
        version = (archive.version if archive.version != "0" else "") or packed.version or source.declared.version
        requires = source.known_requires
        if requires is None or not version:
            described = self._describe_sdist(archive.name, source)
            requires = described.requires if described else source.recorded_requires or ()
            version = version or (described.version if described else "0")
        return Metadata(archive.name, version, requires, packed.requires_python or source.declared.requires_python)

    def tree(self, wanted: Requirement) -> Metadata:
        source, pin = self._directory(wanted) if wanted.directory else self._repository(wanted)
        declared = source.declared
        metadata = Metadata(
            declared.name or "", declared.version or "", declared.requires or (), declared.requires_python
        )
        if not (declared.name and declared.version) or declared.requires is None or pin.versioned_by_git:
            metadata = self._describe(pin.name, source, pin.version if pin.versioned_by_git else None) or metadata
        name = metadata.name or pin.name
        if wanted.is_named and name != wanted.name:
            progress.warn(f"{self._profile.where('pip', wanted.text)}: this is the package {name}, not {wanted.name}")
        version = normal_version(metadata.version) if parsed_version(metadata.version) else "0"
        pin = replace(pin, name=name, version=version)
        self._refuse_namesake(pin, wanted)
        self.trees.setdefault(name, PinnedTree(pin, source))
        return replace(metadata, name=name, version=version)

    def source_of(self, sdist: Package, uploaded: str | None) -> SourceCode:
        if sdist.sha256 not in self._sdists:
            path = self._fetcher.package(sdist)
            self._sdists[sdist.sha256] = read_sdist(path, sdist.file, uploaded)
        return self._sdists[sdist.sha256]

    def computed_build_requires(self, name: str, source: SourceCode) -> tuple[str, ...]:
        """What its build asks for only when it runs."""
        if source.declared.computes_build_requires and source not in self._described:
            if name in self.trees:
                self._describe(name, source)
            else:
                self._describe_sdist(name, source)
        return self._described[source].build_requires if source in self._described else ()

    def _directory(self, wanted: Requirement) -> tuple[SourceCode, TreePin]:
        """Also its pin, with a name and a version to go by until it has given its own."""
        assert wanted.directory
        own = [one.location for one in self._profile.directories]
        if wanted.location not in own:
            raise self._not_in_profile(wanted)
        source = read_directory(wanted.directory, self._profile)
        number = own.index(wanted.location)
        pin = TreePin(
            name=_provisional_name(wanted, source, wanted.directory.name),
            version=checkout_version(wanted.directory) if source.code.asks_git else "0",
            editable=any(one.editable for one in self._profile.trees if one.location == wanted.location),
            directory=number,
            declared=declaration_hash(wanted.directory),
            versioned_by_git=source.code.asks_git,
        )
        return source, pin

    def _not_in_profile(self, wanted: Requirement) -> InputError:
        cause = f"a source tree needs the directory {wanted.location}, and only the profile can name one"
        fix = f"add the directory to `pip`, and `{wanted.name if wanted.is_named else 'NAME'} @ PATH` for it"
        return InputError(cause, where=self._profile.where("pip"), fix=fix)

    def _repository(self, wanted: Requirement) -> tuple[SourceCode, TreePin]:
        assert wanted.repository and wanted.location
        url, _, subdirectory = wanted.repository
        is_own = any(one.location == wanted.location for one in self._profile.trees)
        location = wanted.location if is_own else public(wanted.location)
        if old := next((pin for pin in self._previous if pin.git == location and pin.commit), None):
            commit, day, version = str(old.commit), old.day, old.version
        else:
            commit, day, description = find_revision(location, self._as_of, self._fetcher)
            version = version_from(description)
        source = read_commit(fetch_repository(location, commit, self._fetcher), public(url), subdirectory)
        source.day = day
        if not any(source.read(name) is not None for name in BUILD_FILES):
            cause = f"{public(url)} has no pyproject.toml or setup.py in {subdirectory or 'its top directory'}"
            fix = "add #subdirectory=DIRECTORY, or put it under `sources`"
            raise InputError(f"{cause} at {commit[:12]}", where=self._profile.where("pip", wanted.text), fix=fix)
        pin = TreePin(
            name=_provisional_name(wanted, source, file_name(url).removesuffix(".git")),
            version=version,
            editable=wanted.editable,
            git=location,
            commit=commit,
            day=day,
            versioned_by_git=source.code.asks_git,
        )
        return source, pin

    def _refuse_namesake(self, pin: TreePin, wanted: Requirement) -> None:
        other = self.trees.get(pin.name)
        is_own = any(one.text == wanted.text for one in self._profile.trees)
        if is_own and other and (other.pin.directory, other.pin.commit) != (pin.directory, pin.commit):
            cause = f"this and {other.source.label} are both the package {pin.name}"
            raise InputError(cause, where=self._profile.where("pip", wanted.text), fix="keep one")

    def _describe_sdist(self, name: str, source: SourceCode) -> Metadata | None:
        """What its author recorded will do where its setup.py cannot be run. The wheel is checked once it is built."""
        try:
            return self._describe(name, source)
        except (BuildError, MachineError) as error:
            if source.recorded_requires is None and isinstance(error, MachineError):
                raise
            progress.note(f"the setup.py of {source.label} cannot be run yet; going by what its files say")
            return None

    def _describe(self, name: str, source: SourceCode, git_version: str | None = None) -> Metadata | None:
        if not self._run:
            return None
        self._described[source] = self._run(name, source, git_version)
        return parse_metadata(self._described[source].metadata)


def _provisional_name(wanted: Requirement, source: SourceCode, folder: str) -> str:
    if source.declared.name:
        return source.declared.name
    return wanted.name if wanted.is_named else safe_name(folder) or "project"
