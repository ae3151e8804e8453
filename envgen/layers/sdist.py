"""A wheel from an sdist or a source tree: built once, and held to what the lock has."""

from __future__ import annotations

import email
import zipfile
from collections.abc import Callable, Sequence
from email.message import Message
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from envgen.data.builds import build_facts
from envgen.files.archives import source_entries
from envgen.image.plan import Plan
from envgen.image.wheel_files import Wheel
from envgen.layers.build_failure import Cure, Missing, PackageBuildError
from envgen.layers.cache import LayerCache
from envgen.layers.groups import is_large
from envgen.layers.inputs import Fetch
from envgen.layers.jobs import Jobs
from envgen.layers.pip_job import PipJob, job_key, run_pip_job
from envgen.lock.entry import Package
from envgen.profile.requirement import pip_name
from envgen.store.records import Layer


class SdistBuilder:
    """Builds the wheels of a plan. `compilers` waits for the layers to build on, with those of some large wheels."""

    def __init__(
        self,
        plan: Plan,
        cache: LayerCache,
        jobs: Jobs,
        fetch: Fetch,
        compilers: Callable[[Sequence[Package]], list[Layer]],
    ) -> None:
        self._plan = plan
        self._cache = cache
        self._jobs = jobs
        self._fetch = fetch
        self._compilers = compilers

    @property
    def key(self) -> str:
        """Whatever the wheel of any of the plan's sdists may depend on."""
        sdists = {package.name: package for package in self._plan.packages if package.is_sdist}
        return self._cache.key([self._key(self._job(sdist), sdist.sha256) for sdist in sdists.values()])

    def wheel(self, sdist: Package) -> Wheel:
        wheel = self.built(self._job(sdist), sdist.sha256)
        if sdist.stage in ("image", "toolchain"):
            self.check_requirements(sdist.name, sdist.version, sdist.stage, wheel)
        return wheel

    def built(self, job: PipJob, source: str) -> Wheel:
        """`source` is a hash of all in the job's files that the wheel depends on."""
        job = self._with_facts(job)
        return Wheel(*self._cache.file(self._key(job, source), partial(self._build, job)))

    def check_requirements(self, name: str, version: str, stage: str, wheel: Wheel) -> None:
        """The lock went by what could be known before the build, which may have decided otherwise."""
        from packaging.requirements import InvalidRequirement, Requirement

        plan, profile = self._plan, self._plan.profile
        assert plan.python
        packages = [one for one in plan.packages if one.kind == "conda" or (one.kind == "pip" and one.stage == stage)]
        present = {distribution for package in packages for distribution in package.distributions}
        present.update(map(pip_name, [*profile.provided, *profile.overrides]), [tree.pin.name for tree in plan.trees])
        markers = profile.runs_on.markers(plan.python.version) | {"extra": ""}
        for line in _metadata(wheel).get_all("Requires-Dist", []):
            try:
                needed = Requirement(str(line))
                applies = not needed.marker or needed.marker.evaluate(markers)
            except (InvalidRequirement, ValueError):
                continue
            if applies and pip_name(needed.name) not in present:
                raise PackageBuildError(
                    f"once built, {name} {version} needs {needed.name}, which it did not declare",
                    package=name,
                    version=version,
                    where=profile.where("pip"),
                    missing=Missing("requirement", pip_name(needed.name)),
                    cure=Cure("pip", (f"{needed.name}{needed.specifier}",), f"the wheel of {name} needs {needed.name}"),
                )

    def _job(self, sdist: Package) -> PipJob:
        return PipJob(
            mode="wheel",
            name=sdist.name,
            version=sdist.version,
            entries=lambda under: source_entries(self._fetch([sdist])[0], sdist.file, under),
        )

    def _with_facts(self, job: PipJob) -> PipJob:
        conda = {package.name for package in self._plan.packages if package.kind == "conda" and package.in_image}
        return replace(job, env=build_facts(job.name, job.version, conda).env)

    def _key(self, job: PipJob, source: str) -> str:
        """A setup.py can look at anything that it is built on."""
        plan = self._plan
        system = [package.sha256 for package in plan.packages if package.kind != "pip"]
        tools = [
            self._key(self._job(tool), tool.sha256) if tool.is_sdist else tool.sha256
            for tool in plan.sdist_tools[job.name]
        ]
        how = job_key(self._with_facts(job))
        return self._cache.key("built wheel", source, tools, system, plan.base, plan.toolchain.env, how)

    def _build(self, job: PipJob, directory: Path) -> Path:
        tools = self._plan.sdist_tools[job.name]
        in_image = {package.sha256: package for package in self._plan.image.packages.pip}
        # The image has a layer of each of these anyway.
        large = [in_image[tool.sha256] for tool in tools if tool.sha256 in in_image and is_large((tool,))]
        small = [tool for tool in tools if tool.sha256 not in {package.sha256 for package in large}]
        below = self._compilers(large)
        paths = self._fetch(small)
        wheels = [
            self.wheel(one) if one.is_sdist else Wheel(one.file, path) for one, path in zip(small, paths, strict=True)
        ]
        return run_pip_job(job, wheels, below, self._plan, self._jobs, directory)


def _metadata(wheel: Wheel) -> Message:
    with zipfile.ZipFile(wheel.path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
        return email.message_from_bytes(archive.read(min(names, key=lambda name: name.count("/"))) if names else b"")
