"""What `labels` may hold: only what an image's config, a Dockerfile and an Apptainer definition can all say."""

from __future__ import annotations

import re

from envgen.errors import InputError
from envgen.profile.document import Text
from envgen.text.credentials import is_secret_setting

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/+@\[\]-]*")
_OWN_PREFIX = "envgen."


def check_labels(labels: dict[Text, Text]) -> None:
    for name, value in labels.items():
        if not _NAME.fullmatch(name):
            fix = "use letters, digits and . _ - /, as in org.opencontainers.image.source"
            raise InputError(f"{name!r} is not a name for a label", where=name.where, fix=fix)
        if name.lower().startswith(_OWN_PREFIX):
            cause = f"labels that start with {_OWN_PREFIX} are envgen's own, by which it knows its images"
            raise InputError(cause, where=name.where, fix=f"rename {name}")
        if re.search("[\n\r]", value):
            cause = f"{name} holds a line break, which a Dockerfile cannot express"
            raise InputError(cause, where=value.where, fix="put it on one line (YAML's >- joins lines)")
        if is_secret_setting(name, value):
            cause = f"{name} holds a password or a token, which would be in the image"
            raise InputError(cause, where=value.where, fix="take it out; or rename the label, if it is no secret")
