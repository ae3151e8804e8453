"""The checks of an inferred profile: the modules that the code needs, and the frameworks' operators."""

from __future__ import annotations

import fnmatch
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from envgen.data.frameworks import frameworks
from envgen.data.modules import distributions_of, is_standard, known_module, modules_of
from envgen.profile.keys import Profile
from envgen.profile.requirement import pip_name, requirements
from envgen.project.evidence.code import Code, Need
from envgen.project.facts import facts
from envgen.project.inference.gpu import needing_a_gpu
from envgen.project.inference.imports import is_given_by
from envgen.project.inference.undeclared import asked_for
from envgen.project.sketch import Sketch

_MOST_PARTS = 4  # of one package
_MOST_OPERATORS = 3  # of one framework
_LONG_LIST = 25  # packages; more are the output of a tool, and mostly dependencies
_GPU_BUILDS = {"jax": "jax-cuda*", "onnxruntime": "onnxruntime-gpu"}


def add_checks(sketch: Sketch, code: Code, profile: Profile, versions: Mapping[str, str]) -> None:
    """`versions` are those of the installed packages. With no code to go by, the listed packages are imported."""
    modules = dict(_imported(code, versions) if code.imports else _listed(profile))
    on_gpu = [name for name, row in needing_a_gpu(versions) if not row.twin]
    for module, why in modules.items():
        if is_given_by(module, on_gpu):
            sketch.add("checks", {"import": module, "needs": "cuda"}, why)
            sketch.add("devices", "cuda", f"{module} needs a GPU")
        else:
            sketch.add("checks", {"import": module}, why)
    tops = {module.partition(".")[0] for module in modules}
    for name, framework in frameworks().items():
        is_behind_keras = "keras" in tops and name == "tensorflow" and is_given_by(name, versions)
        if framework.module in tops or is_behind_keras:
            for op in list(framework.ops)[:_MOST_OPERATORS]:
                sketch.add("checks", {"op": op, "framework": name})
    from_pip = [wanted for wanted in requirements(profile.pip) if wanted.name == "torch"]
    if "torch" in tops and from_pip and from_pip[0].local_build != "cpu":
        sketch.add("devices", "cuda", "torch uses a GPU where there is one")
    for module, package in _GPU_BUILDS.items():
        if module in tops and (installed := fnmatch.filter(versions, package)):
            sketch.add("devices", "cuda", f"{installed[0]} uses a GPU where there is one")
    if not modules:
        sketch.add("checks", {"command": "python --version"}, "no package was found that could be checked")


def _imported(code: Code, installed: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each package that is surely needed, and those of its parts that are imported most."""
    places: dict[str, str] = {}
    parts: dict[str, Counter[str]] = {}
    for found in code.imports:
        package = known_module(found.module) or found.module.partition(".")[0]
        if found.need == Need.SURE and _is_installed(package, installed) and _can_be_checked(found.module):
            places.setdefault(found.module, found.where)
            parts.setdefault(package, Counter())[found.module] += 1
    for package, counts in sorted(parts.items(), key=lambda item: item[0].lower()):
        parents = {one.rsplit(".", steps)[0] for one in counts for steps in range(1, one.count(".") + 1)}
        deepest = [one for one, _ in counts.most_common() if one not in parents]
        for module in sorted(deepest[:_MOST_PARTS]):
            proof = facts().proved_by.get(package, module) if module == package else module
            yield proof, f"imported by {places[module]}"


def _is_installed(module: str, installed: Collection[str]) -> bool:
    if is_standard(module) and not known_module(module):
        return False
    return is_given_by(module, installed) if distributions_of(module) else pip_name(module) in installed


def _can_be_checked(module: str) -> bool:
    return not f"{module}.".startswith(tuple(f"{name}." for name in facts().not_checked))


def _listed(profile: Profile) -> Iterator[tuple[str, str]]:
    conditional = {wanted.name for wanted in requirements(profile.pip) if wanted.marker}
    names = sorted(asked_for(profile) - conditional)
    if len(names) > _LONG_LIST:
        names = [name for name in names if name.removesuffix("-gpu") in (*facts().heavy, *facts().slow_to_build)]
    for name in names:
        modules = sorted(modules_of(name), key=lambda module: (not name.startswith(pip_name(module)), module))
        if modules and _can_be_checked(modules[0]):
            yield facts().proved_by.get(modules[0], modules[0]), f"the module of {name}"
