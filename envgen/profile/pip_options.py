"""The options on a line of a requirements file, in any spelling that pip takes."""

from __future__ import annotations

import re

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Text

_SWITCHES = ("--no-index", "--pre", "--prefer-binary", "--require-hashes")
_FOR_BUILDS = ("--config-settings", "--global-option", "--install-option")
_WITH_VALUE = (
    "--constraint",
    "--editable",
    "--extra-index-url",
    "--find-links",
    "--hash",
    "--index-url",
    "--no-binary",
    "--only-binary",
    "--requirement",
    "--trusted-host",
    "--use-feature",
)
_ALIASES = {
    "-C": "--config-settings",
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
    "-r": "--requirement",
    "--pypi-url": "--index-url",
}
# A value runs up to the next option, so that a path may hold spaces and backslashes without quotes.
_OPTION = re.compile(
    r"""
    (--[\w-]+ | -\S?)                                # the name
    (?:\s*=)?
    ((?: "[^"]*" | '[^']*' | (?!\s--?[A-Za-z]). )*)  # the value
    """,
    re.VERBOSE,
)


def options_in(line: Text) -> list[tuple[str, Text]]:
    """Each option by its full name, with its value, which is empty for a switch."""
    options = []
    for written, rest in _OPTION.findall(line):
        flag = _full_name(line.saying(written))
        value = rest.strip().strip("\"'")
        if flag in _FOR_BUILDS:
            fix = "remove it; or put the package under `sources`, and build its wheel under `builds`"
            raise InputError(f"envgen cannot pass {flag} to a package's build", where=line.where, fix=fix)
        if flag in _SWITCHES and value:
            raise InputError(f"{flag} takes no value", where=line.where, fix="put what follows on a line of its own")
        if flag in _WITH_VALUE and not value:
            raise InputError(f"{flag} has no value", where=line.where, fix="give one, or remove it")
        options.append((flag, line.saying(value)))
    return options


def with_hashes_only(line: Text) -> Text:
    """A requirement's line, with its --hash options spelt in full. Any other option on it is refused."""
    start = re.search(r"\s(--[a-z]|-C)", line)
    if not start:
        return line
    text = line[: start.start()]
    for flag, value in options_in(line.saying(line[start.start() :])):
        if flag != "--hash":
            cause = f"{flag} does not apply to a single requirement"
            raise InputError(cause, where=line.where, fix="put it on a line of its own")
        text += f" --hash={value}"
    return line.saying(text)


def _full_name(written: Text) -> str:
    """The option that `written` is, is an alias of, or is the start of."""
    known = (*_SWITCHES, *_WITH_VALUE, *_FOR_BUILDS)
    if written in known or written in _ALIASES:
        return _ALIASES.get(written, str(written))
    fitting = [flag for flag in known if written.startswith("--") and flag.startswith(written)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise InputError(f"{written} may be {' or '.join(fitting)}", where=written.where, fix="write it in full")
    fix = did_you_mean(written, known) or "remove it"
    raise InputError(f"{written} is not an option of requirements files", where=written.where, fix=fix)
