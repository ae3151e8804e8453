"""The keys of a profile. Validation, the JSON Schema and `show` all come from these records."""

import hashlib
import os
import re
from typing import Annotated, Literal, NamedTuple

from msgspec import Struct, field

from envgen.data.distributions import Distribution, default_distribution
from envgen.data.platforms import Platform, platforms
from envgen.profile.functions import function_in
from envgen.profile.requirement import Requirement, requirements
from envgen.profile.running import ProfileMount, profile_mount
from envgen.text.urls import is_url

FORMAT = 1

CHECK_KINDS = ("import", "op", "command", "script")
"""A check has exactly one of these keys."""

PATH_KEYS = {
    "copy": ("from",),
    "sources": ("path",),
    "builds": ("patches", "files"),
    "checks": ("script", "files", "data"),
}
"""For each key that holds records: those of their keys that are paths on the host, unless they are URLs."""

_LONGEST_REPOSITORY = 100

Texts = tuple[str, ...]


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An immutable value whose defaults are left out when it is written."""


class Copy(Record, frozen=True, kw_only=True):
    """An entry of `copy`: a file or directory of the host, or a download, that goes into the image."""

    origin: Annotated[str, "A file or directory, relative to the profile; or the URL of a file."] = field(name="from")
    to: Annotated[str, "An absolute path in the image. With a final /, the directory to put the file in."]
    sha256: Annotated[str | None, "The hash that a URL's file must have. Without it, the lock records one."] = None

    @property
    def is_download(self) -> bool:
        return is_url(self.origin)


class Model(Record, frozen=True, kw_only=True):
    """An entry of `models`: a repository of a Hugging Face hub. Its name alone may stand for it."""

    repo: Annotated[str, "OWNER/NAME."]
    revision: Annotated[str | None, "A branch, a tag or a commit. The lock records the commit."] = None
    files: Annotated[Texts, "Patterns of the files to take. The default is all, with one format of the weights."] = ()
    redistributable: Annotated[bool, "False if the licence forbids passing it on. A gated model counts as so."] = True


class Link(Record, frozen=True, kw_only=True):
    """An entry of `links`: a symbolic link in the image."""

    origin: Annotated[str, "A path in the image. Its last part may hold * and ?."] = field(name="from")
    to: Annotated[str, "Where the link goes. With a final /, the directory to put the links in."]


class Operand(Record, frozen=True, kw_only=True):
    """An entry of a check's `inputs`: one tensor that an `op` of your own takes."""

    shape: Annotated[Texts, "Its sizes. A name stands for several in turn, the same wherever it is used."] = ()
    range: Annotated[Texts, "The lowest value and the highest. The default is [-4, 4]."] = ()
    types: Annotated[Texts, "The types to try, in place of the floats. A single integer type or bool is kept."] = ()
    gradient: Annotated[bool, "False if its gradient is not meant to be the reference's slope."] = True


class Check(Record, frozen=True, kw_only=True):
    """An entry of `checks`: one thing that must hold in the finished image."""

    name: Annotated[str | None, "The name in reports. A child's check replaces a parent's of the same name."] = None
    module: Annotated[str | None, "A module that must import."] = field(name="import", default=None)
    op: Annotated[
        str | None, "An operator whose results must match numpy's: a built-in one, `all`, or FILE.py:FUNCTION."
    ] = None
    reference: Annotated[str | None, "For an `op` of your own: FILE.py:FUNCTION, the same operator in numpy."] = None
    inputs: Annotated[tuple[Operand, ...], "For an `op` of your own: an entry for each input, or one for all."] = ()
    framework: Annotated[str | None, "The framework that runs `op`."] = None
    data: Annotated[str | None, "A data file for an `op` that takes one, relative to the profile."] = None
    command: Annotated[str | Texts | None, "A shell line, or a program and its arguments, that must exit 0."] = None
    script: Annotated[str | None, "A script, relative to the profile, that must exit 0."] = None
    files: Annotated[Texts, "Files and directories to put beside `script`, or beside an `op` of your own."] = ()
    stdout: Annotated[str | None, "A regular expression that the output of `command` or `script` must hold."] = None
    needs: Annotated[
        str | None,
        "A device (cuda or npu), without which the check is skipped. cpu keeps an `op` of your own off them.",
    ] = None
    timeout: Annotated[float, "Seconds before the check fails."] = 300.0

    @property
    def accelerator(self) -> str | None:
        """The device that it needs, unless that is the CPU."""
        return None if self.needs == "cpu" else self.needs

    @property
    def title(self) -> str:
        """The name in reports."""
        if self.name:
            return self.name
        if self.module:
            return f"import {self.module}"
        if self.op:
            own = function_in(self.op)
            return f"{self.framework} {own.title if own else self.op}"
        if self.script:
            return self.script.replace("\\", "/").rpartition("/")[2]
        line = self.command if isinstance(self.command, str) else " ".join(self.command or ())
        return " ".join(line.split())


class Source(Record, frozen=True, kw_only=True):
    """An entry of `sources`: where some source code or an installer comes from."""

    archive: Annotated[Texts, "URLs of one archive or file, tried in order."] = ()
    sha256: Annotated[str | None, "The hash of the file, wherever it comes from. Without it, one is recorded."] = None
    git: Annotated[Texts, "URLs of one git repository, tried in order."] = ()
    tag: Annotated[str | None, "The tag to check out."] = None
    branch: Annotated[str | None, "The branch to check out."] = None
    commit: Annotated[str | None, "The full commit. Without it, the first build records the tag's or branch's."] = None
    submodules: Annotated[bool, "Whether to fetch the repository's submodules, recursively."] = True
    path: Annotated[str | None, "A local directory, archive or file, relative to the profile."] = None
    supplied: Annotated[str | None, "For a file that the user must give with --set: which one, and from where."] = None
    into: Annotated[str | None, "Where the source is put, under /src. The default is its name."] = None
    unpack: Annotated[bool, "Whether to unpack a tar or zip archive, dropping its single top directory."] = True
    redistributable: Annotated[bool, "False if the licence forbids passing it on; `push` then refuses."] = True
    referer: Annotated[str | None, "The Referer header for a download, where its server asks for one."] = None

    @property
    def reference(self) -> str:
        """The git reference, spelt in full because a branch may share a tag's name."""
        if self.tag:
            return f"refs/tags/{self.tag}"
        if self.branch:
            return f"refs/heads/{self.branch}"
        return "HEAD"


class Build(Record, frozen=True, kw_only=True):
    """An entry of `builds`: steps that compile sources, and what the image keeps of the result."""

    sources: Annotated[Texts, "The sources that it needs; steps run in the first. The default is its own name."] = ()
    patches: Annotated[Texts, "Files, relative to the profile, for `patch -p1`."] = ()
    files: Annotated[Texts, "Files, relative to the profile, to put in /src/files."] = ()
    env: Annotated[dict[str, str], "Variables for the steps."] = {}
    steps: Annotated[Texts, "bash commands, run with no network. $JOBS suits the cores and memory."] = ()
    memory_per_job: Annotated[float, "Gigabytes that one compiler job may need."] = 1.0
    keep: Annotated[Texts, "Absolute paths that go into the image. They may hold * and ?."] = ()
    wheels: Annotated[Texts, "Patterns of wheels to install in the image, without their dependencies."] = ()
    provides: Annotated[Texts, "The pip packages in `wheels`, so that no dependency brings in a stock one."] = ()


class Toolchain(Record, frozen=True, kw_only=True):
    """The packages and variables that builds have, and the image does not."""

    apt: Annotated[Texts, "Debian packages."] = ()
    conda: Annotated[Texts, "conda packages."] = ()
    pip: Annotated[Texts, "PyPI packages."] = ()
    env: Annotated[dict[str, str], "Variables for every build."] = {}
    paths: Annotated[dict[str, Texts], "Directories to put at the front of search paths, for every build."] = {}


class Variable(Record, frozen=True, kw_only=True):
    """An entry of `vars`: a value that --set can change."""

    default: Annotated[str, "The value without --set."] = ""
    when: Annotated[dict[str, str], "Other defaults, by a condition on the other variables."] = {}
    choices: Annotated[Texts, "The only values allowed."] = ()
    path: Annotated[bool, "Whether a value from --set is a path on the host, relative to where envgen runs."] = False
    help: Annotated[str, "What the variable does."] = ""


SHORT_FORMS: dict[type[Struct], str] = {Variable: "default", Model: "repo"}
"""The records that one text may stand for, and the key that it is the value of."""


class Settings(Record, frozen=True, kw_only=True):
    """The keys that a child inherits, and that a route or a condition may add to."""

    base: Annotated[str | None, "An image to start from, instead of a Debian 12 made from locked packages."] = None
    as_of: Annotated[str | None, "Resolve pip and conda packages as they stood that day (YYYY-MM-DD)."] = None
    python: Annotated[str | None, "A Python version or range from conda-forge: 3.7.5, 3.10 or '>=3.7,<3.8'."] = None
    apt: Annotated[Texts, "Debian packages: NAME, NAME=VERSION or NAME>=VERSION."] = ()
    conda: Annotated[Texts, "conda packages, as conda writes them, with any CHANNEL:: before the name."] = ()
    channels: Annotated[Texts, "conda channels in order, as names, URLs or directories. conda-forge comes last."] = ()
    cuda: Annotated[str | None, "The CUDA version that conda packages are chosen for, such as 11.8."] = None
    cpu_level: Annotated[str | None, "The x86-64 level, 1 to 4, that conda packages may need of a processor."] = None
    pip: Annotated[
        Texts, "Requirements as pip writes them: PyPI packages with any --hash, wheels, sdists, -e ., ./path, git+URL."
    ] = ()
    constraints: Annotated[Texts, "Bounds on pip packages that apply only if something needs them."] = ()
    overrides: Annotated[Texts, "pip requirements that replace every other requirement on their package."] = ()
    no_binary: Annotated[Texts, "pip packages to build from their sdist even if there is a wheel."] = ()
    only_binary: Annotated[Texts, "pip packages that must come as a wheel, or :all:."] = ()
    prereleases: Annotated[bool, "Whether any pip package may be a pre-release, as with pip's --pre."] = False
    require_hashes: Annotated[Texts, "pip packages, or :all:, that with all they need must have == and --hash."] = ()
    pip_hashes: Annotated[Texts, "NAME==VERSION --hash=… for pip packages that are asked for without hashes."] = ()
    pip_index: Annotated[dict[str, str], "The index to take one pip package from, by package name."] = {}
    index_url: Annotated[str | None, "The index for pip packages, instead of the user's own."] = None
    extra_index_urls: Annotated[Texts, "More indexes for pip packages."] = ()
    find_links: Annotated[Texts, "Pages or directories that list wheels."] = ()
    no_index: Annotated[bool, "Whether pip packages come from `find_links`, URLs and paths alone."] = False
    trusted_hosts: Annotated[Texts, "Hosts of pip packages whose certificates are not checked: HOST[:PORT]."] = ()
    toolchain: Annotated[Toolchain, "What source builds and sdists need. None of it reaches the image."] = Toolchain()
    sources: Annotated[dict[str, Source], "Source code and installers, by name. --set NAME=… moves one."] = {}
    builds: Annotated[dict[str, Build], "Source builds, by name, in order. Each sees what the earlier kept."] = {}
    links: Annotated[tuple[Link, ...], "Symbolic links to make in the image."] = ()
    copy: Annotated[tuple[Copy, ...], "Files to copy or download into the image."] = ()
    models: Annotated[
        tuple[Model, ...], "Hugging Face models, which then load by name with no network: OWNER/NAME, or a mapping."
    ] = ()
    env: Annotated[dict[str, str], "Environment variables. Values are literal text."] = {}
    paths: Annotated[dict[str, Texts], "Directories to put at the front of search paths, by variable."] = {}
    run: Annotated[Texts, "Shell commands, run as root with no network, after everything else."] = ()
    devices: Annotated[Texts, "Accelerators (cuda, npu) for `run` and for the checks."] = ()
    mounts: Annotated[
        Texts, "Host paths for `run` and the checks: HOST[:/CONTAINER][:rw]. HOST may be relative to the profile."
    ] = ()
    workdir: Annotated[str | None, "The directory that the image starts in. The default is /workspace."] = None
    entrypoint: Annotated[
        str | Texts | None, "The program that the image is, as a list or a shell line. A command is its arguments."
    ] = None
    cmd: Annotated[
        str | Texts | None, "What the image runs when it is given no command, as a list or a shell line."
    ] = None
    ports: Annotated[Texts, "The ports that the image listens on: PORT or PORT/udp."] = ()
    user: Annotated[str | None, "Whom the image runs as: USER[:GROUP], by name or number. By default 1000:1000."] = None
    labels: Annotated[dict[str, str], "Labels for the image's config. Values are literal text."] = {}
    registry: Annotated[
        str | None, "Where its images are kept, as HOST[:PORT][/PATH], unless --registry or ENVGEN_REGISTRY says."
    ] = None
    tasks: Annotated[
        dict[str, str | Texts], "Commands for `envgen task`, by name: a shell line, or a program and its arguments."
    ] = {}
    check_packages: Annotated[
        Texts, "pip packages that only the checks have. They are locked, and not in the image."
    ] = ()
    checks: Annotated[tuple[Check, ...], "What must hold in the finished image."] = ()


class Overlay(Settings, frozen=True, kw_only=True):
    """The keys that one file, route or condition adds, before its requirements files are read."""

    requirements: Annotated[
        Texts, "The project's own dependency files, such as requirements.txt, relative to the profile."
    ] = ()
    without: Annotated[Texts, "Packages to leave out of those that `requirements` and the parents ask for."] = ()


class Route(Overlay, frozen=True, kw_only=True):
    """An entry of `routes`: one way to get the stack, such as from wheels or from source."""

    extends: Annotated[Texts, "Parents: built-in names, or paths relative to the profile."] = ()


Tested = Literal["verified", "toolchain verified", "rendered only"]


class ProfileFile(Route, frozen=True, kw_only=True):
    """An envgen profile."""

    format: Annotated[int, "The version of the profile format."] = FORMAT
    name: Annotated[str, "The image's tag is envgen/NAME:latest. The default is the file's name. Not inherited."] = ""
    description: Annotated[str, "One line on what the image is for."] = ""
    platform: Annotated[Texts, "The platforms that it builds for; the host's is preferred."] = ()
    vars: Annotated[dict[str, Variable], "Variables for --set. ${{ NAME }} stands for a value."] = {}
    routes: Annotated[dict[str, Route], "Ways to get the same stack. The default is binary, or else the first."] = {}
    when: Annotated[
        dict[str, Overlay], "Keys that apply on a condition: 'NAME=VALUE' or 'NAME!=VALUE', with commas."
    ] = {}
    tested: Annotated[dict[str, Tested], "How far each route has been tried. Not inherited."] = {}


class Slot(NamedTuple):
    """What tells one entry of a lock from another: its route, platform and set of variables."""

    route: str
    platform: str
    set_values: dict[str, str]


class Profile(Settings, frozen=True, kw_only=True):
    """A profile with its parents merged, for one route, platform and set of variables. Its paths are absolute."""

    name: str
    path: str
    route: str
    platform: str
    description: str = ""
    builtin: bool = False
    routes: Texts = ()
    platforms: Texts = ()
    vars: dict[str, Variable] = {}
    values: dict[str, str] = {}
    set_values: dict[str, str] = {}
    """What --set changed, with no local path or credential: it tells one lock entry from another."""
    tested: dict[str, str] = {}
    parents: Texts = ()
    """The files that it extends, nearest first."""
    overruled_indexes: Texts = ()
    """The `file:line` of each --index-url that another one contradicts. No new lock is made while there is one."""
    replaced_floors: Texts = ()
    """What a parent asked for with a lower bound and a child has replaced, such as "pip urllib3>=2.2"."""
    places: dict[str, str] = {}
    """`file:line` by key and text, such as "pip numpy"."""
    included: Texts = ()
    """The requirements files that it was read from."""
    inherited_hashes: dict[str, str] = {}
    """The sha256 of each source that a child or --set has moved without stating another."""
    private_urls: dict[str, str] = {}
    """Every other field has URLs without their credentials. This has the whole URL, by that form."""
    secret_vars: Texts = ()
    """Those of `vars` that hold a credential. `values` and `set_values` do not have it."""
    host_variables: Texts = ()
    """The variables of this machine that its URLs hold."""
    set_variables: Texts = ()
    """The environment variables that --set env.NAME gave."""
    strangers: Texts = ()
    """Those of its files that came out of a bundle."""
    found: bool = False
    """Whether it was found in a directory, and not named. It may then be anyone's."""

    @property
    def runs_on(self) -> Platform:
        return platforms()[self.platform]

    @property
    def distribution(self) -> Distribution:
        """What its base is made of, unless it names a `base`."""
        return default_distribution()

    @property
    def may_be_anyones(self) -> bool:
        """Whether it needs --trust to reach outside its own files."""
        return self.found or bool(self.strangers)

    @property
    def slot(self) -> Slot:
        """Which entry of a lock is this profile's."""
        return Slot(self.route, self.platform, self.set_values)

    @property
    def pip_requirements(self) -> list[Requirement]:
        """Everything that it says of pip packages: for the image, builds and checks; constraints and overrides."""
        return requirements([*self.pip, *self.toolchain.pip, *self.check_packages, *self.constraints, *self.overrides])

    @property
    def trees(self) -> list[Requirement]:
        """The directories and git repositories under `pip`."""
        return [wanted for wanted in requirements(self.pip) if wanted.is_source_tree]

    @property
    def directories(self) -> list[Requirement]:
        """The directories among `trees`. A lock knows each by its place here."""
        return [wanted for wanted in self.trees if wanted.directory]

    @property
    def mounted(self) -> list[ProfileMount]:
        """Its `mounts`, taken apart."""
        return [profile_mount(text) for text in self.mounts]

    @property
    def local_copies(self) -> list[Copy]:
        return [copy for copy in self.copy if not copy.is_download]

    @property
    def downloads(self) -> dict[str, str | None]:
        """The URLs under `copy`, each with the hash that is stated for it last, if any is."""
        stated = {copy.origin: copy.sha256 for copy in self.copy if copy.sha256}
        return {copy.origin: stated.get(copy.origin) for copy in self.copy if copy.is_download}

    @property
    def provided(self) -> list[str]:
        """The pip packages that its source builds make."""
        return [name for build in self.builds.values() for name in build.provides]

    @property
    def restricted(self) -> list[str]:
        """The sources and models that it marks as not to be passed on. `restricted_inputs` adds the gated models."""
        sources = [name for name, source in self.sources.items() if not source.redistributable]
        return sources + [model.repo for model in self.models if not model.redistributable]

    @property
    def repository(self) -> str:
        """The name as Docker allows it: lower-case letters and digits, with single separators between them."""
        slug = re.sub(r"[^a-z0-9._-]", "-", self.name.lower())
        slug = re.sub(r"[._-]{2,}", "-", slug)[:_LONGEST_REPOSITORY].strip("._-")
        if self.name.isascii() and slug:
            return slug
        digest = hashlib.sha256(self.name.encode(errors="replace")).hexdigest()  # tells apart names that lose letters
        return f"{slug or 'profile'}-{digest[:8]}"

    @property
    def tag(self) -> str:
        return f"envgen/{self.repository}:latest"

    @property
    def unsupplied(self) -> list[str]:
        """The sources that only the user can give, and has not. The image can be pulled without them, but not built."""
        return [name for name, source in self.sources.items() if not (source.path or source.archive or source.git)]

    def where(self, key: str, text: str = "") -> str:
        """The file and line that a setting came from."""
        return self.places.get(f"{key} {text}") or self.places.get(key) or self.path

    def is_inherited(self, key: str, text: str = "") -> bool:
        """Whether a setting came from anywhere but the profile's own file."""
        return os.path.abspath(self.where(key, text).rpartition(":")[0]) != self.path

    def sources_of(self, build: str) -> Texts:
        """The names of the sources that a build needs."""
        if named := self.builds[build].sources:
            return named
        return (build,) if build in self.sources else ()

    def private(self, url: str) -> str:
        """One of its URLs with the credentials back in, for a download and nothing else."""
        return self.private_urls.get(url, url)

    def public(self, url: str) -> str:
        """The reverse of `private`."""
        return next((shown for shown, private in self.private_urls.items() if private == url), url)

    def stated_hash(self, source: str) -> str | None:
        """The sha256 that a source's file must have, wherever it comes from."""
        return self.sources[source].sha256 or self.inherited_hashes.get(source)
