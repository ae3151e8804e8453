"""What counts as a credential, and text without any: `public` for what is written, and `redact` for what is said."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable

SHORTEST = 8
"""A shorter value is taken for a version or a switch, unless its place in a URL says otherwise."""

MASK = "****"

# `git@` and the like in an ssh URL name an account; they are not a secret.
_LOGIN = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@|(?<=ssh://)[^/\s]*:[^/\s]*@")
_LOGIN_WITH_SLASH = re.compile(r"(?<=://)[\w.%-]*:(?!\d+/)[^\s@]{1,200}@")
# conda's /t/TOKEN, but not a forum's /t/TITLE/123. Further along a path, /t/ is more often an index by first letter.
_PATH_TOKEN = re.compile(
    r"(://[^/\s]*)/t/"  # straight after the host:
    r"(?!(?:[\w.-]+/)?\d+(?![\w.-]))"  # not a number, or a title and a number,
    r"(?:[\w.${}-]{5,}(?=/)|[\w${}-]{5,}(?![\w.${}-]))"  # but a directory, or a last part with no suffix
    r"|/t/"  # further along:
    r"(?=[\w.-]{0,200}\d)[\w.-]{20,}"  # a long directory name with a digit,
    r"(?=/(?!\d+(?![\w.-])))"  # and no number after it
)
_QUERY = re.compile(
    r"""(://[^\s?#'"]{0,2000})\?"""  # the URL up to its query
    r"""([^\s#'"`<>]*[^\s#'"`<>.,:;)])"""  # the query, without the punctuation of a sentence around it
)
_DIRECTORIES = re.compile(r"""(https?://[^/\s]{0,300}/)([^\s?#'"]{0,2000})(?=/)""")
_BRANDED_TOKEN = re.compile(
    r"(gh[pousr]_|github_pat_|gl[a-z]{2,4}-|hf_|pypi-|cmVmdGtu)"  # GitHub, GitLab, Hugging Face, PyPI and Artifactory
    r"[\w.-]*[A-Za-z0-9]{16}[\w.-]*"
)
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16,}")
_ASSIGNMENT = re.compile(
    r"(?<![\w.-])([A-Z][A-Z0-9_]{0,100})="  # NAME=
    r"""["']?([\w+/=~@%:!#^*.-]+)"""  # a literal value,
    r"""(?![^\s"';&|)])"""  # up to the end of the shell's word
)
_AUTHORIZATION = re.compile(r"\bAuthorization: *(Bearer|Basic|token) [\w.~+/-]{8,}")
_HIDDEN = re.compile(r"hidden-[0-9a-f]{8}")
_VARIABLE = re.compile(r"\$\{\{[^{}]*\}\}|\$\{?\w+\}?")  # ${{ name }}, ${NAME} or $NAME
_CERTAIN_LOGIN = re.compile(
    r"://[^/\s:]*:[^/\s]+@"  # a password
    r"|https?://[^/\s:]+:?@"  # or a token in the place of the user's name
)
_LONG_KEY = re.compile(r"(?i)key=[\w-]{16,}")
_PATH_START = re.compile(r"[/~]|\.\.?/")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{32,}")
_LITERAL_VALUE = re.compile(r"((Bearer|Basic|token) )?[^\s<\[$`]\S*")  # one word, and no <placeholder> or $expansion
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[.-]")
_LONGEST_RANDOM_STRETCH = 2.5  # on average

_SECRET_NAME = re.compile(
    r"(token|secret|password|passwd|passphrase|credentials?|apikey)$"
    r"|(^|_)(auth|authorization|pass|pwd|pat|jwt)$"
    r"|(^|_)(api|access|secret|private|deploy|license|auth)_key(_id)?$"
)
_TOKENIZER_WORD = re.compile(r"(^|_)(bos|eos|pad|unk|sep|cls|mask|stop)_token$")
_SECRET_PARAMETER = re.compile(r"(?i)sig|.*signature")
_PART_OF_SIGNATURE = re.compile(r"(?i)x-amz-|x-goog-|(awsaccesskeyid|expires|policy|key-pair-id|se|st)=")
_HARMLESS_PARAMETERS = (
    *("arch", "at", "branch", "commit", "download", "export", "file", "filename", "format", "h", "id", "name", "os"),
    *("path", "platform", "raw", "ref", "ref_type", "rev", "revision", "sha", "tag", "v", "version", "viasf"),
)

_concealed: set[str] = set()


def is_secret_name(name: str) -> bool:
    """Whether a variable's name says that it holds a credential: HF_TOKEN and apiKey do, and TOKENIZER does not."""
    words = _WORD_BREAK.sub("_", name).lower()
    return _SECRET_NAME.search(words) is not None and not _TOKENIZER_WORD.search(words)


def stand_in(value: str) -> str:
    """What is written for a value that may or may not be secret. It changes when the value does."""
    if _HIDDEN.fullmatch(value):
        return value
    return f"hidden-{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:8]}"


def without_login(text: str) -> str:
    """`text` with the user name and password taken out of every URL in it."""
    return _LOGIN.sub("", text)


def without_index_token(url: str) -> str:
    """An index's URL without any long directory name that has both letters and digits, unless it is a commit."""

    def shown(name: str) -> str:
        runs = _UNBROKEN.findall(name)
        if re.fullmatch(r"[0-9a-f]{40}", name) or all(run.isalpha() or run.isdigit() for run in runs):
            return name
        conceal(name)
        return stand_in(name)

    return _each_directory(url, shown)


def public(text: str) -> str:
    """`text` with the login, the path token and the secret parts of the query taken out of every URL in it."""
    if "://" not in text:
        return text
    text = _LOGIN_WITH_SLASH.sub("", without_login(text))
    text = _PATH_TOKEN.sub(lambda found: found[1] or "", text)
    text = _each_directory(text, lambda name: stand_in(name) if _looks_like_token(name) else name)
    return _each_query(text, _public_query)


def holds_credential(text: str) -> bool:
    """Whether a URL in `text` certainly holds one. `$NAME`, which a shell fills in later, is none."""
    if "://" not in text:
        return False
    text = _VARIABLE.sub("", text)
    if _CERTAIN_LOGIN.search(text) or _PATH_TOKEN.search(text):
        return True
    parameters = [parameter for _, query in _QUERY.findall(text) for parameter in query.split("&")]
    return any(_LONG_KEY.fullmatch(parameter) or _is_secret_parameter(parameter) for parameter in parameters)


def is_secret_setting(name: str, value: str) -> bool:
    """Whether a variable holds one. EOS_TOKEN=endoftext and GOOGLE_APPLICATION_CREDENTIALS=/run/key.json do not."""
    if len(value) < SHORTEST or not is_secret_name(name) or re.match(r"\w+://", value):
        return False
    if _PATH_START.match(value):
        return _BASE64.fullmatch(value) is not None and value != value.lower()  # base64 may start with a slash too
    return _LITERAL_VALUE.fullmatch(value) is not None


def sets_credential(text: str) -> bool:
    """Whether a command or a file of settings spells one out: `HF_TOKEN=hf_...`, or a `Bearer` header."""
    assigned = any(is_secret_setting(name, value) for name, value in _ASSIGNMENT.findall(text))
    return assigned or _AUTHORIZATION.search(text) is not None


def conceal(secret: str) -> None:
    """Keep `secret` out of every later message of this process, wherever in a text it turns up."""
    if len(secret) >= SHORTEST:
        _concealed.add(secret)


def holds_concealed(text: str) -> bool:
    """Whether `text` holds anything that was given to `conceal`."""
    return any(secret in text for secret in _concealed.copy())


def redact(text: str) -> str:
    """`text` for a message or a log, with a mask in the place of every credential."""
    for secret in sorted(_concealed.copy(), key=len, reverse=True):
        text = text.replace(secret, MASK)
    if "://" not in text:
        return text
    text = _LOGIN_WITH_SLASH.sub(f"{MASK}@", _LOGIN.sub(f"{MASK}@", text))
    text = _PATH_TOKEN.sub(lambda found: f"{found[1] or ''}/t/{MASK}", text)
    text = _each_directory(text, lambda name: MASK if _looks_like_token(name) else name)
    return _each_query(text, lambda parameters: list(map(_masked_parameter, parameters)))


def _each_directory(text: str, change: Callable[[str], str]) -> str:
    """`text` with `change` applied to the name of each directory in each URL."""

    def changed(found: re.Match[str]) -> str:
        host, directories = found.groups()
        return host + "/".join(map(change, directories.split("/")))

    return _DIRECTORIES.sub(changed, text)


def _looks_like_token(name: str) -> bool:
    """Whether a name starts as some service's tokens do, or is random. A hash, being in one letter case, is neither."""
    return _BRANDED_TOKEN.fullmatch(name) is not None or any(map(_is_random, _UNBROKEN.findall(name)))


def _is_random(word: str) -> bool:
    """Random text changes between capitals, small letters and digits after 1.6 characters on average; names do not."""
    if word in (word.lower(), word.upper()):
        return False
    stretches = re.findall(r"[A-Z]+|[a-z]+|[0-9]+", word)
    return len(word) / len(stretches) < _LONGEST_RANDOM_STRETCH


def _each_query(text: str, change: Callable[[list[str]], list[str]]) -> str:
    """`text` with `change` applied to the list of parameters of each URL."""

    def changed(found: re.Match[str]) -> str:
        address, query = found.groups()
        before = query.split("&")
        after = change(before)
        if after == before:
            return found[0]
        query = "&".join(filter(None, after))
        return f"{address}?{query}" if query else address

    return _QUERY.sub(changed, text)


def _is_secret_parameter(parameter: str) -> bool:
    name, _, value = parameter.partition("=")
    return bool(value.strip("=")) and (is_secret_name(name) or _SECRET_PARAMETER.fullmatch(name) is not None)


def _public_query(parameters: list[str]) -> list[str]:
    """A known credential goes altogether, so that a new token changes no lock and no image."""
    is_signed = any(map(_is_secret_parameter, parameters))
    return [
        _public_parameter(parameter)
        for parameter in parameters
        if not _is_secret_parameter(parameter) and not (is_signed and _PART_OF_SIGNATURE.match(parameter))
    ]


def _public_parameter(parameter: str) -> str:
    """A parameter that may say which file is meant, and may be a credential: a long value becomes its stand-in."""
    name, equals, value = parameter.partition("=")
    if not equals or not value.strip("="):
        return stand_in(parameter) if len(name) >= SHORTEST and name not in _HARMLESS_PARAMETERS else parameter
    if name.lower() in _HARMLESS_PARAMETERS or len(value) < SHORTEST:
        return parameter
    return f"{name}={stand_in(value)}"


def _masked_parameter(parameter: str) -> str:
    if not _is_secret_parameter(parameter) and _public_parameter(parameter) == parameter:
        return parameter
    name, _, value = parameter.partition("=")
    return f"{name}={MASK}" if value.strip("=") else MASK
