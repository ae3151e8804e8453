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
from envgen.dump.tensors import Tensor
from envgen.errors import InputError

_MAX_HEADER = 10_240
_CONVERTED = re.compile(r"(.+)\.(input|output)\.([0-9]{1,9})(?:\.([A-Z]\w*))?")
_REFERENCE = re.compile(r"(.+)\.([0-9]{1,9})\.([0-9]{1,20})")


class NpyName(msgspec.Struct, frozen=True):
    source: str  # shared by the files of one operator
    operator: FileName
    tensor: str
    seq: int | None = None
    raw: str | None = None


def parse_npy_path(directory: Sequence[str], stem: str) -> NpyName:
    """Understand an exported dump of either kind, or reference data. Any other file is an operator of its own."""
    for at in range(len(directory) - 2):
        op, seq, *below = directory[at:]
        if is_number(seq) and below[0] in ("input", "output"):
            name = "/".join([*directory[:at], op])
            return NpyName(f"{name}/{seq}", FileName(name), "/".join([*below, stem]), int(seq))
    if (match := _CONVERTED.fullmatch(stem)) is not None:
        operator = parse_file_name(match[1]) or FileName(match[1])
        return NpyName("/".join([*directory, match[1]]), operator, f"{match[2]}/{match[3]}", raw=match[4])
    if (match := _REFERENCE.fullmatch(stem)) is not None:
        operator = FileName(match[1], timestamp=int(match[3]))
        return NpyName("/".join([*directory, match[1]]), operator, f"output/{int(match[2])}")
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
        offset, file_size = head.tell(), os.fstat(stream.fileno()).st_size
    if min(shape, default=0) < 0 or len(shape) > 32 or math.prod(filter(None, shape)) >= 1 << 56:
        raise InputError(f"claims the impossible shape {shape}", where=path, fix=fix)
    if dtype.kind not in "biufc":
        return Tensor(name, "uint8", shape, None, raw=dtype.name, note=f"it holds {dtype.name} values, not numbers")
    if (claimed := math.prod(shape) * dtype.itemsize) > file_size - offset:
        cause = f"is truncated: its header claims {claimed:,} bytes of data, and {file_size - offset:,} follow"
        raise InputError(cause, where=path, fix=fix)
    axes = strided(shape, row_major(shape[::-1])[::-1]) if fortran else None
    note = f"exported as stored, in {raw}" if raw else ""
    return Tensor(name, dtype.name, shape, FileStorage(path, offset, dtype), axes, raw=raw, note=note)
