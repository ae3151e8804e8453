"""The lines of an image's history, one for each layer.

They are in the image's config, so they decide its ID: this is a stored format, and no message is made from it.
"""

from __future__ import annotations

from collections.abc import Sequence

from envgen.data.distributions import Distribution
from envgen.lock.entry import ModelPin, Package

HISTORY_PREFIX = "envgen: "

USER = "the user"
UNPACKED_BASE = "Debian, unpacked"
PYTHON_BYTECODE = "Python's own .pyc files"
CLASHES = "the files that several conda packages have"
POST_LINK = "conda's post-link scripts"
SHARED_FILES = "files that several packages have"
BUILD_ENV = "the build environment"
LINKER_CACHE = "the linker's cache"
COPIES = "links and copied files"
DOWNLOADS = "downloaded files"
MODEL_FINDER = "what makes huggingface_hub find the models"
WORKDIR = "the working directory"
PROFILES_USER = "the profile's user"
RECORDS = "the profile and its lock"
"""The last line of every finished image, by which one that is derived from it is told apart."""
REPORT = "the verification report"

_MOST_NAMED = 4


def of_base(distribution: Distribution, packages: Sequence[Package]) -> str:
    return f"{distribution.title}, {len(packages)} packages"


def of_python(python: Package) -> str:
    return f"conda: Python {python.version}"


def of_packages(packages: Sequence[Package]) -> str:
    """`packages` are of one kind. Of several, the largest are named."""
    first = packages[0]
    if len(packages) == 1:
        return f"{first.kind}: {first.name} {first.version}"
    names = [package.name for package in sorted(packages, key=lambda package: -package.size)]
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"{first.kind}: {', '.join(names[:_MOST_NAMED])}{rest}"


def of_emptied(directory: str) -> str:
    return f"an empty {directory}"


def of_sources(build: str) -> str:
    return f"the sources of {build}"


def of_build(build: str) -> str:
    return f"built from source: {build}"


def of_tree(name: str) -> str:
    return f"pip: {name}, from its source"


def of_code(name: str) -> str:
    return f"the code of {name}"


def of_model(model: ModelPin) -> str:
    return f"model: {model.repo} {model.commit}"


def of_step(step: str) -> str:
    return f"run: {step}"
