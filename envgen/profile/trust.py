"""A profile that came out of a bundle, or was found in a directory, gets nothing of this machine's without --trust."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from envgen.data.paths import BUILT_IN_FILES
from envgen.errors import InputError
from envgen.files.hashing import file_hash, value_hash
from envgen.files.reading import read_text
from envgen.profile.document import MAX_BYTES
from envgen.profile.export import host_paths, local_urls
from envgen.profile.finding import project_root
from envgen.profile.keys import Profile
from envgen.profile.privacy import HOST_VARIABLE
from envgen.profile.running import ProfileMount
from envgen.store import Store
from envgen.store.records import TRUSTED

ADD_TRUST = "if you allow that, add --trust"


class UntrustedError(InputError):
    """A profile that may be anyone's asks for what only --trust allows."""

    def __init__(self, profile: Profile, needed: list[str]) -> None:
        origin = "came from a bundle" if profile.strangers else "was found in a directory"
        cause = f"{origin}, and asks to:" + "".join(f"\n  {permission}" for permission in needed)
        read = f"envgen show {shlex.quote(os.path.relpath(profile.path))}"
        fix = f"read it (`{read}`); if you allow that, add --trust once to build, lock, run or verify"
        if not os.path.exists(profile.path):
            fix = ADD_TRUST
        super().__init__(cause, where=next(iter(profile.strangers), profile.path), fix=fix)


def grant_trust(profile: Profile, store: Store) -> None:
    """Allow what the profile asks for, until it or the list of those things changes."""
    if profile.may_be_anyones:
        # One that is being inferred has no file yet, and so no commands to allow on the host.
        for on_host in (False, True) if os.path.exists(profile.path) else (False,):
            store.remember(TRUSTED, _trust_key(profile, on_host=on_host), True)
        if profile.registry:
            store.remember(TRUSTED, _registry_trust_key(profile), True)
        for model in profile.models:
            grant_model_trust(profile, model.repo, store)


def grant_model_trust(profile: Profile, repo: str, store: Store) -> None:
    """Allow the profile this model, even if it is a private one."""
    if profile.may_be_anyones:
        store.remember(TRUSTED, _model_trust_key(profile, repo), True)


def require_trust(profile: Profile, store: Store, *, on_host: bool = False) -> None:
    """Refuse a stranger's profile that reaches outside its own files. With `on_host`, its checks would run here."""
    needed = permissions_needed(profile, on_host=on_host) if profile.may_be_anyones else []
    if needed and not store.recall(TRUSTED, _trust_key(profile, on_host=on_host)):
        raise UntrustedError(profile, needed)


def has_model_trust(profile: Profile, repo: str, store: Store) -> bool:
    return not profile.may_be_anyones or bool(store.recall(TRUSTED, _model_trust_key(profile, repo)))


def require_model_trust(profile: Profile, repo: str, store: Store) -> None:
    """For a private model. The user's token would put it in an image whose checks could send it anywhere."""
    if not has_model_trust(profile, repo, store):
        raise UntrustedError(profile, [f"download the private model {repo} with your token"])


def require_registry_trust(profile: Profile, store: Store) -> None:
    """For the profile's `registry`, which would be sent the user's images, and give images that are then run."""
    if profile.may_be_anyones and not store.recall(TRUSTED, _registry_trust_key(profile)):
        error = UntrustedError(profile, [_use_of_registry(profile)])
        error.fix = f"{error.fix}; or choose the registry yourself, with --registry or ENVGEN_REGISTRY"
        raise error


def permissions_needed(profile: Profile, *, on_host: bool = False) -> list[str]:
    """Nothing if it can do without --trust, and otherwise everything that --trust would allow."""
    needed = _uses_of_this_machine(profile)
    if (needed or on_host) and any(check.command or check.script or check.reference for check in profile.checks):
        needed.append("run its own commands outside a container, under `verify --python`")
    if (needed or on_host) and _uses_check_packages(profile):
        needed.append("run the code of its check packages outside a container, under `verify --python`")
    if needed and profile.registry:
        needed.append(_use_of_registry(profile))
    return needed


def _uses_check_packages(profile: Profile) -> bool:
    """Even an `import` check runs their .pth files."""
    return bool(profile.check_packages and profile.checks)


def _uses_of_this_machine(profile: Profile) -> list[str]:
    """What a stranger's profile would get of this machine's. A git URL is a download, even that of a local one."""
    bundled = [Path(stranger).with_suffix(".files").resolve() for stranger in profile.strangers]
    own = [*BUILT_IN_FILES, *bundled]
    paths = dict.fromkeys([*host_paths(profile, find_links=True), *profile.included, *local_urls(profile)])
    if profile.found and not profile.strangers:
        own.append(project_root(Path(profile.path).parent.resolve()))
        paths |= dict.fromkeys([profile.path, *profile.parents, str(_lock_of(profile))])
    outside = [path for path in paths if not any(map(Path(path).resolve().is_relative_to, own))]
    return [
        *map(_use_of_mount, profile.mounted),
        *(f"read {path}" for path in outside),
        *(f"put the variable {name} into a URL" for name in profile.host_variables),
        *(f"fill the variables in {path}" for path in profile.included if _has_variables(path)),
    ]


def _lock_of(profile: Profile) -> Path:
    return Path(profile.path).with_suffix(".lock")


def _use_of_mount(mount: ProfileMount) -> str:
    """A mount that was relative has a mode. Its path may be a link of the stranger's, so where that leads counts."""
    real = os.path.realpath(mount.host_path)
    link = f" (which leads to {real})" if mount.mode and real != os.path.normpath(mount.host_path) else ""
    writing = ", and write to it" if mount.writable else ""
    return f"mount {mount.host}{link}{writing}"


def _use_of_registry(profile: Profile) -> str:
    return f"pull from and push to the registry {profile.registry}"


def _trust_key(profile: Profile, *, on_host: bool) -> str:
    """What --trust is remembered under: the profile's files, and what they ask for.

    A project's files are edited all day, so their content counts only for code that would run on the host.
    That of check packages is chosen by the hashes in the lock.
    """
    if not profile.strangers and not on_host:
        return value_hash(profile.path, _uses_of_this_machine(profile))
    own = profile.strangers or (profile.path, *profile.parents)
    files = [(path, file_hash(Path(path))) for path in (*own, *profile.included)]
    if on_host and _uses_check_packages(profile) and _lock_of(profile).is_file():
        files.append(("lock", file_hash(_lock_of(profile))))
    return value_hash(files, _uses_of_this_machine(profile))


def _model_trust_key(profile: Profile, repo: str) -> str:
    return value_hash(_trust_key(profile, on_host=False), repo.lower())


def _registry_trust_key(profile: Profile) -> str:
    return value_hash(_trust_key(profile, on_host=False), "registry", profile.registry)


def _has_variables(requirements: str) -> bool:
    return HOST_VARIABLE.search(read_text(Path(requirements), limit=MAX_BYTES)) is not None
