"""The one Jinja environment. HTML templates escape by themselves; for the others, Python quotes every value."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

import jinja2
from jinja2.bccache import Bucket

from envgen import __version__
from envgen.data.paths import TEMPLATES
from envgen.files.hashing import value_hash
from envgen.store import Store


class _Compiled(jinja2.BytecodeCache):
    """Keeps compiled templates in the store, since compiling takes ten times as long as rendering."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            bucket.bytecode_from_string(Store().recall("templates", _key(bucket), bytes) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Store().remember("templates", _key(bucket), bucket.bytecode_to_string())


def _key(bucket: Bucket) -> str:
    return value_hash(bucket.key, __version__, jinja2.__file__)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_Compiled(),
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def fill(template: str, /, **values: object) -> str:
    """Render templates/`template` with `values`."""
    return _environment().get_template(template).render(values)
