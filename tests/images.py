"""Small profiles to build, and looking at their images without envgen."""

import os
import shutil
import textwrap

from tests.support import PREFIX, SMALL

PASSING = "checks: [{name: shell, command: echo hello, stdout: hello}]\n"


def bare_profile(directory, text=PASSING, name=None):
    """A profile with the tests' Debian base and no Python, which keeps pushes and bundles small."""
    directory.mkdir(exist_ok=True)
    path = directory / f"{name or PREFIX + os.urandom(4).hex()}.yaml"
    path.write_text(f"platform: linux/amd64\n{textwrap.dedent(text)}", encoding="utf-8")
    shutil.copy(SMALL.with_suffix(".lock"), path.with_suffix(".lock"))
    return path


def tag_of(path):
    return f"envgen/{path.stem}:latest"


def images_of(engine, path):
    """Every image of one profile, with its names."""
    listed = engine.api.images(filters={"label": f"envgen.profile={path.stem}"})
    return {image["Id"]: sorted(image["RepoTags"] or ()) for image in listed}


def derive(engine, image, tag=None, script="echo other > /other"):
    """A user's image on top of one of envgen's, whose labels and files it inherits."""
    container = engine.containers.run(image, ["sh", "-c", script], user="0", detach=True, network_mode="none")
    try:
        assert container.wait()["StatusCode"] == 0
        return container.commit(*(tag.rsplit(":", 1) if tag else ())).id
    finally:
        container.remove(force=True)


def snapshot(directory):
    """The files under a directory, apart from the store's empty lock files."""
    paths = (path for path in directory.rglob("*") if path.is_file() and path.parent.name != "locks")
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}
