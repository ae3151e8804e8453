"""The one Jinja environment. HTML templates escape by themselves; for the others, Python quotes every value."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

import jinja2
from jinja2.bccache import Bucket

from envgen.data.paths import TEMPLATES


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    """Compiling a template takes longer than the rest of rendering. A damaged file or a full disk only costs that."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # pickle and marshal raise almost anything
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _bytecode_cache() -> jinja2.BytecodeCache | None:
    """None if there is no safe temporary directory."""
    try:
        return _OptionalCache()
    except (OSError, RuntimeError):
        return None


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_bytecode_cache(),
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def fill(template: str, /, **values: object) -> str:
    """Render templates/`template` with `values`."""
    return _environment().get_template(template).render(values)
