"""The Python that checks run under, as it describes itself."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from envgen.data.paths import PROBES
from envgen.verify.target import PYTHON, Target, new_mark

_TIME_TO_ANSWER = 120  # seconds


class Python(Struct, frozen=True):
    """What probes/interpreter.py prints."""

    executable: str
    names: list[str]
    """By which PATH finds it."""
    path: str
    python_path: str
    markers: dict[str, str]
    glibc: str
    """Empty with another C library."""
    abi_flags: str

    @property
    def version(self) -> str:
        return self.markers["python_full_version"]


def describe_python(target: Target) -> Python | None:
    """None if the target has no Python that runs."""
    mark, source = new_mark(), (PROBES / "interpreter.py").read_text(encoding="utf-8")
    target.put(())  # which makes its directory, where no module of the user's can hide a standard one
    process = target.start([PYTHON, "-B", "-c", source, mark], "", {})
    result = process.next_result(mark, _TIME_TO_ANSWER)
    process.finish(_TIME_TO_ANSWER)
    return None if result is None else msgspec.convert(result, Python)
