"""`envgen tree`."""

from __future__ import annotations

from functools import partial

from envgen import progress
from envgen.api.arguments import ProfileLike, trusted_profile
from envgen.api.lock import with_fetcher
from envgen.errors import InputError
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path
from envgen.lock.lookup import NotLockedError, in_image_named, packages_named
from envgen.profile.keys import Profile
from envgen.profile.naming import command_for
from envgen.resolve.current import StaleLockError, lock_state, require_current_entry
from envgen.resolve.graph import PackageTree, key_of
from envgen.resolve.needs import read_tree
from envgen.store import Store


def package_tree(
    profile: ProfileLike, *, why: str | None = None, offline: bool = False, missing_ok: bool = False
) -> PackageTree:
    """`envgen tree`: what needs what in the image of the current lock. With `why`, only what leads to that package.

    With `missing_ok`, as for one profile of many, an image that lacks it gives an empty tree.
    """
    store = Store()
    loaded = trusted_profile(profile, store)
    entry = _locked_entry(loaded, store)
    if why is None:
        return with_fetcher(partial(read_tree, entry=entry), loaded, store, offline=offline)
    packages, found = packages_named(why, entry), in_image_named(why, entry)
    if missing_ok and not found:
        return PackageTree(loaded.name, {})
    if packages and not found:
        stages = dict.fromkeys(package.stage.replace("sdist:", "building ") for package in packages)
        cause = f"{why} is not in the image: it is locked only for {', '.join(stages).replace('toolchain', 'builds')}"
        raise InputError(cause, where=lock_path(loaded))
    if not found:
        raise NotLockedError(why, loaded, entry)
    kinds = {kind for kind, _ in found}
    if kinds & {"conda", "pip"}:  # pip's packages may need conda's, and Debian's only each other
        kinds |= {"conda", "pip"}
    tree = with_fetcher(partial(read_tree, entry=entry, kinds=kinds), loaded, store, offline=offline)
    return tree.leading_to(key_of(kind, name) for kind, name in found)


def _locked_entry(profile: Profile, store: Store) -> Entry:
    """One that is only behind its parent's will do: it shows which images still wait for a fix."""
    try:
        return require_current_entry(profile, store, sources=False)
    except StaleLockError as error:
        if (entry := lock_state(profile, store, parents=False).entry) is None:
            raise
        progress.warn(f"{lock_path(profile)} {error.state}; run `{command_for('lock', profile)}`")
        return entry
