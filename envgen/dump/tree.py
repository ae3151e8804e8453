"""Dumps that are files in directories: CANN's binary files, or .npy files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import msgspec

from envgen.dump.cann import read_cann_file
from envgen.dump.names import MAPPING, FileName, as_text, is_number, parse_file_name, parse_place, read_mapping
from envgen.dump.npy import NpyName, parse_npy_path, read_npy
from envgen.dump.tensors import Dump, Kind, Operator, Origin, Place, Tensor
from envgen.errors import InputError
from envgen.text.sorting import natural_key


class _File(msgspec.Struct, frozen=True):
    path: str
    directory: tuple[str, ...]  # below the root
    name: str  # the real name, if the file is called by a hash
    place: Place


def open_tree(root: Path) -> Dump:
    """Every dump file below `root`. CANN's files win over .npy files, which may have been exported beside them."""
    binary, arrays, others = [], [], []
    for file in _walk(root):
        if file.name.lower().endswith(".npy"):
            arrays.append(file)
        elif is_number(file.name) or parse_file_name(file.name):
            binary.append(file)
        else:
            others.append(file)
    if not binary and not arrays:
        inside = next((file.path for file in others if file.name.endswith((".h5", ".hdf5"))), None)
        fix = f"name the HDF5 file itself: {inside}" if inside else "name an HDF5 file, or the dump_path of acl.json"
        raise InputError("holds no CANN dump files and no .npy files", where=root, fix=fix)
    ignored = others + arrays if binary else others
    warnings = [f"{root}: ignored {len(ignored)} other file(s), such as {ignored[0].path}"] if ignored else []
    if hashed := [file for file in binary if is_number(file.name)]:
        warnings.append(f"{MAPPING} does not name {len(hashed)} file(s), such as {hashed[0].path}; using their headers")
    return _cann_dump(root, binary, warnings) if binary else _npy_dump(root, arrays, warnings)


def open_file(path: Path, kind: Kind) -> Dump:
    """A single CANN or .npy file, as a dump of one operator."""
    name = read_mapping(path.parent).get(path.name) if is_number(path.stem) else None
    file = _File(str(path), (), as_text(name or path.name), _place(path.parent))
    return _cann_dump(path, [file], []) if kind == "cann" else _npy_dump(path, [file], [])


def _place(directory: Path) -> Place:
    return parse_place([as_text(part) for part in directory.resolve().parts])


def _raise(error: OSError) -> None:
    raise error


def _walk(root: Path) -> Iterator[_File]:
    for parent, directories, names in os.walk(root, onerror=_raise):
        directories[:] = sorted((name for name in directories if not name.startswith(".")), key=natural_key)
        here = Path(parent)
        mapping, place, below = read_mapping(here), _place(here), tuple(map(as_text, here.relative_to(root).parts))
        for name in sorted(names):
            path = os.path.join(parent, name)
            if name != MAPPING and not name.startswith("."):
                if not os.path.isfile(path):
                    raise InputError("is a broken link or not an ordinary file", where=path, fix="remove or replace it")
                yield _File(path, below, as_text(mapping.get(name, name)), place)


def _operator(name: FileName, seq: int, source: str, place: Place, origins: tuple[tuple[str, Origin], ...]) -> Operator:
    return Operator(name.name, seq, source, name.type, place, name.task_id, name.stream_id, name.timestamp, origins)


def _run_order(place: Place, name: FileName) -> tuple[str, int, int, int, int]:
    return place.time or "", place.device or 0, place.data_index or 0, name.timestamp or 0, name.task_id or 0


def _cann_dump(root: Path, files: list[_File], warnings: list[str]) -> Dump:
    named = [(parse_file_name(file.name) or FileName(""), file) for file in files]
    named.sort(key=lambda item: _run_order(item[1].place, item[0]))
    operators, directions = [], set()
    for seq, (name, file) in enumerate(named, 1):
        content = read_cann_file(file.path)
        directions |= {tensor.is_input for tensor in content.tensors}
        known = name if name.name else FileName(content.op_name or file.name)
        operators.append(_operator(known, seq, "/".join([*file.directory, file.name]), file.place, content.origins))
    paths = [file.path for _, file in named]

    def tensors(operator: Operator) -> list[Tensor]:
        return read_cann_file(paths[operator.seq - 1]).tensors

    return Dump(root, "cann", operators, tensors, True in directions, False in directions, tuple(warnings))


def _npy_dump(root: Path, files: list[_File], warnings: list[str]) -> Dump:
    named = []
    for file in files:
        stem = file.name[:-4] if file.name.lower().endswith(".npy") else file.name
        named.append((parse_npy_path([unquote(part) for part in file.directory], unquote(stem)), file))
    named.sort(
        key=lambda item: (item[0].seq or 0, _run_order(item[1].place, item[0].operator), natural_key(item[0].source))
    )
    # Reference data repeats an output, with a later timestamp, for each run of the network.
    repeats: Counter[tuple[str, str]] = Counter()
    calls: dict[tuple[str, int], list[tuple[NpyName, _File]]] = {}
    for name, file in named:
        calls.setdefault((name.source, repeats[name.source, name.tensor]), []).append((name, file))
        repeats[name.source, name.tensor] += 1
    operators, members = [], {}
    for position, call in enumerate(calls.values(), 1):
        name, file = call[0]
        place, seq = (file.place, position) if name.seq is None else (Place(), name.seq)
        operators.append(_operator(name.operator, seq, name.source, place, ()))
        members[name.source, seq] = sorted(call, key=lambda item: natural_key(item[0].tensor))

    def tensors(operator: Operator) -> list[Tensor]:
        return [read_npy(file.path, name.tensor, name.raw) for name, file in members[operator.source, operator.seq]]

    directions = {name.tensor.startswith("input/") for name, _ in named}
    return Dump(root, "npy", operators, tensors, True in directions, False in directions, tuple(warnings))
