"""Taking the credentials out of a profile as it is loaded, so that nothing that is made from it can hold one.

Its URLs are kept in their public form. Only `Profile.private` gives the form to download from.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from envgen.errors import InputError
from envgen.profile.document import Text
from envgen.profile.merge import Tree
from envgen.text import credentials

HOST_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
"""As in pip's requirements files."""

_URL = re.compile(r"\b(?:https?|file|ssh|git)://\S+")
_REST_OF_FILE_NAME = re.compile(r"[^/?#]*\.(whl|zip|tar|tgz|git)\b")
_SHORTEST_TRACED = 4  # a shorter value is in many a URL by chance
_INDEX_KEYS = ("pip_index", "index_url", "extra_index_urls", "find_links", "channels")
_DOWNLOAD_KEYS = (*_INDEX_KEYS, "pip", "constraints", "overrides", "check_packages", "archive", "git")
_IN_THE_IMAGE = "take it out, and pass it when the container runs: `envgen run --env NAME`"


@dataclass
class Secrets:
    """What was taken out of one profile."""

    urls: dict[str, str] = field(default_factory=dict)
    """The URL to download from, by its public form."""
    variables: set[str] = field(default_factory=set)
    """The profile's own variables that hold one."""
    host_variables: set[str] = field(default_factory=set)
    """The variables of this machine that went into a URL."""


def separate_secrets(tree: Tree, values: Mapping[str, str]) -> tuple[Tree, Secrets]:
    """`tree` with its URLs in public form. A credential anywhere else would end up in the image, and is refused."""
    secrets = Secrets()
    named = {name: value for name, value in values.items() if credentials.is_secret_setting(name, value)}
    for value in named.values():
        credentials.conceal(value)
    indexes = set(texts_in([tree.get(key) for key in _INDEX_KEYS]))

    def hide(url: str) -> str:
        secrets.host_variables.update(name for name in HOST_VARIABLE.findall(url) if name in os.environ)
        private = HOST_VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), url)
        shown = _public_form(url, named.values(), is_index=url in indexes)
        namesake = secrets.urls.get(shown, private)
        if credentials.without_login(namesake) != credentials.without_login(private):
            shown += ("&" if "?" in shown else "?") + credentials.stand_in(private)  # the token may choose the file
        if shown != private:
            secrets.urls[shown] = private
            secrets.variables.update(name for name, value in values.items() if _is_lost(value, private, shown))
        return shown

    def hide_all(text: Any) -> Text:
        return Text(map_urls(text, hide), text.where)

    tree = map_downloads(tree, hide_all)
    secrets.variables.update(named)
    _refuse_credentials(tree, named)
    return tree, secrets


def _public_form(url: str, secret_values: Iterable[str], *, is_index: bool) -> str:
    shown = HOST_VARIABLE.sub(_stand_in, fill_harmless_variables(url))
    for value in secret_values:
        shown = shown.replace(value, "hidden")
    shown = credentials.public(shown)
    return credentials.without_index_token(shown) if is_index else shown


def map_urls(text: str, change: Callable[[str], str]) -> str:
    """`text` with `change` applied to each URL in it."""
    return _URL.sub(lambda found: change(found[0]), text)


def map_downloads(keys: Tree, change: Callable[[str], str]) -> Tree:
    """A profile's keys, with `change` applied to each text that may say where to download from."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: changed(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [changed(item) for item in value]
        return change(value) if value and "://" in value else value

    result = {key: changed(value) if key in _DOWNLOAD_KEYS else value for key, value in keys.items()}
    if "toolchain" in keys:
        result["toolchain"] = map_downloads(keys["toolchain"], change)
    if "sources" in keys:
        result["sources"] = {name: map_downloads(source, change) for name, source in keys["sources"].items()}
    if "copy" in keys:
        result["copy"] = [copy | {"from": changed(copy["from"])} for copy in keys["copy"]]
    return result


def fill_harmless_variables(text: str) -> str:
    """`text` with the host's value for each `${NAME}`, apart from those in a URL that may be a credential."""

    def value(found: re.Match[str]) -> str:
        return found[0] if _may_be_secret(found) else os.environ.get(found[1], found[0])

    return HOST_VARIABLE.sub(value, text)


def _may_be_secret(variable: re.Match[str]) -> bool:
    """Whether a `${NAME}` in a URL may be a credential: by its name, or as a long value outside host and file name."""
    before = re.split(r"\s", variable.string[: variable.start()])[-1]
    after = re.split(r"\s", variable.string[variable.end() :])[0]
    if "://" not in before:
        return False
    if credentials.is_secret_name(variable[1]):
        return True
    is_host = "/" not in before.partition("://")[2] and "@" not in after.partition("/")[0]
    in_file_name = "?" not in before and _REST_OF_FILE_NAME.match(after)
    return len(os.environ.get(variable[1], "")) >= credentials.SHORTEST and not is_host and not in_file_name


def _stand_in(variable: re.Match[str]) -> str:
    """What a `${NAME}` that may be a credential becomes in the public form of a URL."""
    written, name = variable[0], variable[1]
    if name not in os.environ:
        return written
    value = os.environ[name]
    credentials.conceal(value)
    return written if credentials.is_secret_name(name) else credentials.stand_in(value)


def _is_lost(value: str, private: str, shown: str) -> bool:
    """Whether a variable's value is in the part of a URL that is left out. A whole URL has a public form itself."""
    return len(value) >= _SHORTEST_TRACED and "://" not in value and value in private and value not in shown


def _refuse_credentials(tree: Tree, secret_values: Mapping[str, str]) -> None:
    for keys in (tree, tree.get("toolchain", {}), *tree.get("builds", {}).values()):
        for name, value in keys.get("env", {}).items():
            if credentials.is_secret_setting(name, value) or credentials.holds_credential(value):
                cause = f"{name} holds a password or a token, which would be in the image"
                raise InputError(cause, where=value.where, fix=_IN_THE_IMAGE)
    for text in texts_in(tree):
        if credentials.holds_credential(text):
            raise InputError("a URL holds a login, which would be in the image", where=text.where, fix=_IN_THE_IMAGE)
        if credentials.sets_credential(text):
            cause = "this spells out a password or a token, which would be in the image"
            raise InputError(cause, where=text.where, fix=_IN_THE_IMAGE)
        for name, value in secret_values.items():
            if value in text:
                cause = f"{name} is a credential, which would be in the image; only a URL to download from may hold one"
                raise InputError(cause, where=text.where, fix=f"{_IN_THE_IMAGE}; or rename {name}, if it is no secret")


def texts_in(tree: Any) -> Iterator[Text]:
    """Every key and value in a tree."""
    if isinstance(tree, Text):
        yield tree
    elif isinstance(tree, dict):
        yield from texts_in([*tree, *tree.values()])
    elif isinstance(tree, list):
        for item in tree:
            yield from texts_in(item)
