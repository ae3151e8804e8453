"""One of CANN's binary dump files: an 8-byte length, a protobuf header, then the payloads."""

from __future__ import annotations

import math
import os
from typing import Any

import msgspec
import numpy as np

from envgen.dump.cann_schema import READABLE_TYPES, format_name, header_class, type_name
from envgen.dump.names import as_in_file_name
from envgen.dump.storage import FileStorage
from envgen.dump.tensors import MAX_RANK, Origin, Tensor, is_possible_shape
from envgen.dump.tiling import UnknownLayout, logical_layout
from envgen.errors import InputError

MAX_HEADER = 1 << 20
_LENGTH_BYTES = 8


class CannFile(msgspec.Struct, frozen=True):
    """The tensors of one call of one operator. Their values stay on disk."""

    op_name: str
    tensors: list[Tensor]
    origins: tuple[tuple[str, Origin], ...]


def read_cann_file(path: str) -> CannFile:
    """Read the header, and check all that it claims against the size of the file."""
    header, offset, file_size = _read_header(path)
    claimed = sum(part.size for parts in (header.input, header.output, header.buffer, header.space) for part in parts)
    if claimed > file_size - offset:
        cause = f"is truncated: its header claims {claimed:,} bytes of data, and {file_size - offset:,} follow"
        raise _damaged(path, cause)
    tensors = []
    origins = []
    for direction, records in (("input", header.input), ("output", header.output)):
        for index, record in enumerate(records):
            name = f"{direction}/{index}"
            original_format = None
            if direction == "output" and record.HasField("original_op"):
                original = record.original_op
                original_format = format_name(original.format)
                if original.name:
                    origins.append((name, Origin(_name(original.name), f"output/{original.output_index}")))
            tensors.append(_tensor(path, offset, name, record, original_format))
            offset += record.size
    return CannFile(_name(header.op_name), tensors, tuple(origins))


def _name(stored: bytes) -> str:
    return as_in_file_name(stored.decode(errors="backslashreplace"))


def _damaged(path: str, cause: str) -> InputError:
    return InputError(cause, where=path, fix="check that this is a dump, and that it was written and copied whole")


def _read_header(path: str) -> tuple[Any, int, int]:
    """The DumpData message, the offset of the first payload, and the size of the file."""
    from google.protobuf.message import DecodeError

    with open(path, "rb") as stream:
        file_size = os.fstat(stream.fileno()).st_size
        if file_size <= _LENGTH_BYTES:
            raise _damaged(path, f"is truncated or not a dump: it has only {file_size} bytes")
        length = int.from_bytes(stream.read(_LENGTH_BYTES), "little")
        remaining = file_size - _LENGTH_BYTES
        if length > remaining:
            claim = f"it claims a CANN header of {length:,} bytes, and {remaining:,} follow"
            raise _damaged(path, f"is truncated, or is not an HDF5, .npy or CANN dump file: {claim}")
        if length > MAX_HEADER:
            raise _damaged(path, f"claims a header of {length:,} bytes; the limit is {MAX_HEADER:,}")
        try:
            header = header_class().FromString(stream.read(length))
        except DecodeError:
            header = None
    if header is None or not (header.version or header.input or header.output):
        raise _damaged(path, "is not a CANN dump file: its header is not a DumpData message")
    return header, _LENGTH_BYTES + length, file_size


def _tensor(path: str, offset: int, name: str, record: Any, original_format: str | None) -> Tensor:
    """The tensor that one OpInput or OpOutput `record` describes, whose payload starts at `offset`."""
    kind = type_name(record.data_type)
    format = format_name(record.format)
    stored = tuple(record.shape.dim)
    if len(stored) > MAX_RANK:
        raise _damaged(path, f"{name} has {len(stored)} dimensions; the limit is {MAX_RANK}")
    if kind not in READABLE_TYPES:
        data = FileStorage(path, offset, np.dtype("u1")) if record.size else None
        note = f"data type {kind} is not one that envgen decodes"
        return Tensor(name, "uint8", (record.size,), data, format=format, raw=kind, note=note)
    dtype, on_disk = READABLE_TYPES[kind]
    storage = FileStorage(path, offset, np.dtype(on_disk))
    if not stored and record.size >= 2 * storage.dtype.itemsize:  # no shape was recorded
        stored = (record.size // storage.dtype.itemsize,)
    needed = math.prod(stored) * storage.dtype.itemsize
    too_short = 0 < record.size < needed  # a longer payload is only padded, and an empty one was not dumped
    if too_short or not is_possible_shape(stored):
        raise _damaged(path, f"{name} claims shape {stored} of {dtype}, but has {record.size:,} bytes")
    if needed > record.size:
        return Tensor(name, dtype, stored, None, format=format, note="the dump holds no values for it")
    original = tuple(record.original_shape.dim) if record.HasField("original_shape") else None
    if original and not is_possible_shape(original):
        original = None
    try:
        if format == "FRACTAL_Z" and record.sub_format > 1:
            raise UnknownLayout(f"format FRACTAL_Z with {record.sub_format} groups is not one that envgen converts")
        layout = logical_layout(format, stored, original, original_format)
    except UnknownLayout as why:
        return Tensor(name, dtype, stored, storage, format=format, raw=format, note=str(why))
    return Tensor(name, dtype, layout.shape, storage, layout.axes, format, note=layout.note)
