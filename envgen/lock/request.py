"""What a profile asks of each resolver. An entry's `inputs` is a hash of these."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from envgen.files.hashing import value_hash
from envgen.lock.entry import Package, SourcePin
from envgen.profile.channels import relocated_channel
from envgen.profile.keys import Model, Profile, Source
from envgen.profile.requirement import Requirement, requirements
from envgen.profile.specs import python_spec
from envgen.profile.trees import anywhere
from envgen.text.urls import file_name

# What the standalone Dockerfile needs in order to fetch, unpack and patch sources.
SOURCE_TOOLS = ("git", "patch", "unzip", "xz-utils")


def conda_specs(profile: Profile) -> list[str]:
    """The conda packages for the image. Anything that needs pip gets a Python, and every Python gets pip."""
    needs_python = profile.pip or profile.toolchain.pip or any(build.wheels for build in profile.builds.values())
    specs = list(profile.conda)
    if profile.python or needs_python:
        specs += [python_spec(profile.python or "3"), "pip"]
    return sorted(specs)


def toolchain_apt(profile: Profile) -> list[str]:
    """The Debian packages for builds."""
    tools = SOURCE_TOOLS if profile.builds else ()
    # apt's downloader, which the standalone Dockerfile otherwise uses, cannot send a Referer.
    needs_curl = tools and any(source.archive and source.referer for source in profile.sources.values())
    return sorted({*profile.toolchain.apt, *tools, *(["curl"] if needs_curl else [])})


def pip_request(profile: Profile) -> object:
    """All that the profile asks of pip's resolver, as a value to hash."""

    def portable(specs: Iterable[str]) -> list[str]:
        """Without this machine's directories, and with names as pip compares them."""
        return sorted(_portable(wanted, directories) for wanted in requirements(specs))

    directories = [wanted.location for wanted in profile.directories]
    provided = sorted(profile.provided)
    indexes = [profile.index_url or "", *profile.extra_index_urls, *map(" ".join, sorted(profile.pip_index.items()))]
    lists = (profile.pip, profile.toolchain.pip, profile.constraints, profile.no_binary)
    later = _those_given(overrides=portable(profile.overrides), check_packages=portable(profile.check_packages))
    return [*map(portable, lists), provided, indexes, *later]


def _portable(wanted: Requirement, directories: list[str | None]) -> str:
    """A lock knows a directory by its position among the profile's."""
    if wanted.directory:
        return f"{anywhere(wanted.text)} {directories.index(wanted.location)}"
    if wanted.is_source_tree:
        return anywhere(wanted.text)
    return wanted.name + wanted.relocated(file_name)[len(wanted.name) :]


def _conda_options(profile: Profile) -> list[object]:
    channels = [relocated_channel(place, file_name) for place in profile.channels]
    return _those_given(channels=channels, cuda=profile.cuda, cpu_level=profile.cpu_level)


def _those_given(**keys: object) -> list[object]:
    """Keys to add to a hash. One that has its default leaves no trace, so that older locks stay current."""
    return [[name, value] for name, value in keys.items() if value]


def source_pins(profile: Profile) -> list[SourcePin]:
    """A pin for each source, holding whatever the profile itself has fixed."""
    pins = []
    for name, source in sorted(profile.sources.items()):
        file = file_name(source.path or next(iter(source.archive), "")) or None
        spec = source_spec(source, source.archive + source.git, file)
        sha256 = source.sha256 if source.archive else None
        commit = source.commit if source.git else None
        pins.append(SourcePin(name=name, spec=spec, file=file, sha256=sha256 or None, commit=commit or None))
    return pins


def source_spec(source: Source, places: Sequence[str], file: str | None) -> str:
    """A short hash of what the profile says about a source, given its URLs and the name of its file."""
    return value_hash(places, file, source.sha256, source.tag, source.branch, source.commit)[:16]


def files_spec(model: Model) -> str:
    """A short hash of a model's `files`. Empty for the default ones."""
    return value_hash(sorted(model.files))[:16] if model.files else ""


def inputs_hash(profile: Profile) -> str:
    """The `inputs` of an entry that was made from this profile."""
    apt = (sorted(profile.apt), toolchain_apt(profile))
    conda = (conda_specs(profile), sorted(profile.toolchain.conda), *_conda_options(profile))
    models = sorted((model.repo, model.revision or "", files_spec(model)) for model in profile.models)
    data = _those_given(downloads=sorted(profile.downloads.items()), models=models)
    return value_hash(
        profile.platform, profile.base, profile.as_of, apt, conda, pip_request(profile), source_pins(profile), *data
    )


def conda_question(profile: Profile, glibc: str) -> str:
    """A hash of all that the conda resolver's answer depends on, for an entry's `parts`."""
    return value_hash(conda_specs(profile), sorted(profile.toolchain.conda), glibc, *_conda_options(profile))[:16]


def pip_question(profile: Profile, conda: Sequence[Package], glibc: str, local_files: Sequence[str]) -> str:
    """The same for pip, whose packages go on top of `conda`. `local_files` are the hashes of those named by path."""
    return value_hash(pip_request(profile), bool(profile.builds), conda, glibc, local_files)[:16]


def apt_question(profile: Profile, toolchain: Sequence[str]) -> str:
    """The same for Debian's packages."""
    return value_hash(sorted(profile.apt), toolchain)[:16]
