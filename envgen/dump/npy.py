"""One .npy file, and what its path says about the operator that it came from."""

from __future__ import annotations

import io
import math
import os
import re
import tokenize
import warnings
from collections.abc import Sequence

import msgspec
from numpy.lib import format as npy_format

from envgen.dump.names import FileName, is_number, parse_file_name
from envgen.dump.storage import FileStorage, row_major, strided
from envgen.dump.tensors import NUMBER_KINDS, Tensor, is_possible_shape
from envgen.errors import InputError

_MAX_HEADER = 10_240
# As CANN's converter and `envgen dump export` name a tensor of a CANN dump.
_CONVERTED = re.compile(
    r"""
    (?P<operator>.+)
    \.(?P<direction>input|output)
    \.(?P<index>[0-9]{1,9})
    (?:\.(?P<raw>[A-Z]\w*))?  # the format or type that it was left in
    """,
    re.VERBOSE,
)
# As a framework's reference data names an output.
_REFERENCE = re.compile(r"(?P<operator>.+)\.(?P<index>[0-9]{1,9})\.(?P<timestamp>[0-9]{1,20})")


class NpyName(msgspec.Struct, frozen=True):
    """What the path of a .npy file says about its tensor."""

    source: str  # shared by the files of one operator
    operator: FileName
    tensor: str
    seq: int | None = None
    raw: str | None = None


def parse_npy_path(directory: Sequence[str], stem: str) -> NpyName:
    """Understand an exported dump of either kind, or reference data. Any other file is an operator of its own."""
    for at in range(len(directory) - 2):  # from HDF5: <op>/<seq>/<input or output>/…
        op, seq, *below = directory[at:]
        if is_number(seq) and below[0] in ("input", "output"):
            name = "/".join([*directory[:at], op])
            return NpyName(f"{name}/{seq}", FileName(name), "/".join([*below, stem]), int(seq))
    if match := _CONVERTED.fullmatch(stem):
        operator = parse_file_name(match["operator"]) or FileName(match["operator"])
        source = "/".join([*directory, match["operator"]])
        return NpyName(source, operator, f"{match['direction']}/{match['index']}", raw=match["raw"])
    if match := _REFERENCE.fullmatch(stem):
        operator = FileName(match["operator"], timestamp=int(match["timestamp"]))
        source = "/".join([*directory, match["operator"]])
        return NpyName(source, operator, f"output/{int(match['index'])}")
    name = "/".join([*directory, stem])
    return NpyName(name, FileName(name), "output/0")


def read_npy(path: str, name: str, raw: str | None = None) -> Tensor:
    """The tensor in a .npy file. Nothing is ever unpickled."""
    fix = "write it again with numpy.save"
    with open(path, "rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            head = io.BytesIO(stream.read(_MAX_HEADER))  # whatever length it claims
            old = npy_format.read_magic(head) == (1, 0)
            read_header = npy_format.read_array_header_1_0 if old else npy_format.read_array_header_2_0
            shape, fortran, dtype = read_header(head)
        except (ValueError, TypeError, SyntaxError, OverflowError, RecursionError, tokenize.TokenError):
            raise InputError("is truncated or not a .npy file: its header is unreadable", where=path, fix=fix) from None
        offset = head.tell()
        file_size = os.fstat(stream.fileno()).st_size
    if min(shape, default=0) < 0 or not is_possible_shape(shape):
        raise InputError(f"claims the impossible shape {shape}", where=path, fix=fix)
    if dtype.kind not in NUMBER_KINDS:
        return Tensor(name, "uint8", shape, None, raw=dtype.name, note=f"it holds {dtype.name} values, not numbers")
    claimed = math.prod(shape) * dtype.itemsize
    if claimed > file_size - offset:
        cause = f"is truncated: its header claims {claimed:,} bytes of data, and {file_size - offset:,} follow"
        raise InputError(cause, where=path, fix=fix)
    axes = None
    if fortran:
        column_major = row_major(shape[::-1])[::-1]
        axes = strided(shape, column_major)
    note = f"exported as stored, in {raw}" if raw else ""
    return Tensor(name, dtype.name, shape, FileStorage(path, offset, dtype), axes, raw=raw, note=note)
