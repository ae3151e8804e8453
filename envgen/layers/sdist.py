"""A wheel from an sdist: built once, in a container with no network, from locked inputs."""

from __future__ import annotations

import email
import zipfile
from collections.abc import Callable

from packaging.requirements import InvalidRequirement, Requirement

from envgen import progress
from envgen.engine.steps import JOB, copy_out, job
from envgen.engine.transfer import Layer
from envgen.errors import InputError
from envgen.files.archives import EPOCH, TarWriter, source_entries
from envgen.image import layout
from envgen.layers.wheels import Wheel
from envgen.layers.workshop import Workshop
from envgen.lock.entry import Package
from envgen.profile.specs import pip_name, pypi_name

_BUILD = f"""export SOURCE_DATE_EPOCH={EPOCH} PYTHONHASHSEED=0 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
cd {JOB}
if compgen -G '*.whl' > /dev/null; then python -m pip install --no-index --no-deps ./*.whl; fi
tar --extract --file source.tar
python -m pip wheel --no-index --no-deps --no-build-isolation --wheel-dir built ./source
"""
_FIX = "there is no network in a build: list what it needs under `toolchain`, or choose a version that has a wheel"


def build_wheel(shop: Workshop, package: Package, compilers: Callable[[], list[Layer]], builder: object) -> Wheel:
    """`compilers` gives the layers to build on, and `builder` stands for them in the cache."""
    tools = shop.entry.select("pip", f"sdist:{package.name}")

    def make() -> list[Layer]:
        source, *paths = shop.fetch([package, *tools])
        env = layout.applied(shop.env, layout.toolchain_env(shop.profile))
        image, title = shop.image(compilers(), env), f"build a wheel of {package.name} {package.version}"
        with progress.task(title), shop.store.scratch() as scratch:
            with (scratch / "source.tar").open("wb") as stream:
                (tar := TarWriter(stream)).add_all(source_entries(source, package.file, "source"))
                tar.close()
            inputs = {
                "source.tar": scratch / "source.tar",
                **{one.file: path for one, path in zip(tools, paths, strict=True)},
            }
            with job(shop.engine, image, title, _BUILD, inputs, shell="/bin/bash", fix=_FIX) as container:
                (wheel,) = copy_out(shop.engine, container, f"{JOB}/built", scratch)
            return [Layer(shop.store.add(wheel), wheel.stat().st_size, wheel.name)]

    (built,) = shop.cached(shop.key("sdist", package.sha256, [one.sha256 for one in tools], builder, _BUILD), make)
    wheel = built.comment, shop.store.trusted(built.sha256)
    _check_requirements(shop, package, wheel)
    return wheel


def _check_requirements(shop: Workshop, package: Package, wheel: Wheel) -> None:
    """The lock went by what the sdist declares. Its setup.py may have decided otherwise for this Python."""
    with zipfile.ZipFile(wheel[1]) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        lines = email.message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])
    version = shop.entry.python.version if shop.entry.python else ""
    have = {pypi_name(one.name) for one in shop.entry.packages if one.kind == "conda" or one.stage == package.stage}
    have |= {pip_name(name) for build in shop.profile.builds.values() for name in build.provides}
    image = {
        "python_version": ".".join(version.split(".")[:2]),
        "python_full_version": version,
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "extra": "",
        "platform_machine": "aarch64" if shop.profile.platform.endswith("arm64") else "x86_64",
    }
    for line in lines:
        try:
            needed = Requirement(str(line))
        except InvalidRequirement:
            continue
        if pip_name(needed.name) not in have and (not needed.marker or needed.marker.evaluate(image)):
            cause = f"once built, {package.name} {package.version} needs {needed.name}, which its sdist did not declare"
            raise InputError(
                cause, where=shop.profile.where("pip"), fix=f"add {needed.name}{needed.specifier} to `pip`"
            )
