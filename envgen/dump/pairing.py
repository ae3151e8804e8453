"""Which tensor of the expected dump each tensor of the actual dump is to be compared with."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache

import msgspec

from envgen.dump.names import as_in_file_name
from envgen.dump.tensors import Dump, Operator, Origin, Tensor
from envgen.errors import InputError

# Each device has its own autograd nodes for some operators, and its own names for their arguments.
_DEVICE_PREFIX = re.compile(r"^(Npu|Cudnn|Thnn)")
_CONVOLUTIONS = ("ThnnConvDepthwise2D", "ThnnConv2D", "MkldnnConvolution", "SlowConvDilated2D")
_FAMILIES = {
    **{f"{name}Backward": "*ConvolutionBackward" for name in _CONVOLUTIONS},
    "NativeBatchNormBackward": "*BatchNormBackward",
}
_ARGUMENTS = {
    "*ConvolutionBackward": {"input/self": "input/input", "input/input": "input/self"},
    "*BatchNormBackward": {"input/eps": "input/epsilon", "input/epsilon": "input/eps"},
}


class Side(msgspec.Struct, frozen=True):
    position: int  # of the operator in its dump
    operator: Operator
    tensor: Tensor | None  # None: the operator has no tensors


class Match(msgspec.Struct, frozen=True):
    """What one actual operator took from the expected dump."""

    position: int
    partner: int | None
    used: set[tuple[int, str]]  # tensors, by their operator's position and their name
    whole: bool  # whether those are just the partner's tensors, all of them


Pair = tuple[Side, Side | None]


@cache
def _family(name: str) -> str:
    return _FAMILIES.get(name) or _DEVICE_PREFIX.sub("*", name)


class Pairing:
    """Accounts for every tensor of both dumps: through `pairs_of` each actual operator, and then `leftovers`."""

    def __init__(self, actual: Dump, expected: Dump) -> None:
        _refuse_repeated_runs(actual)
        _refuse_repeated_runs(expected)
        self.actual, self.expected = actual, expected
        self.torch = all(dump.kind == "hdf5" or _is_exported_hdf5(dump) for dump in (actual, expected))
        # Load mode writes outputs only, under the sequence numbers of the dump that it replays.
        self.by_seq = self.torch and not (actual.has_inputs and expected.has_inputs)
        self.single_files = all(dump.kind != "hdf5" and dump.path.is_file() for dump in (actual, expected))
        self.inputs = actual.has_inputs and expected.has_inputs
        self.outputs = actual.has_outputs and expected.has_outputs
        if not (self.inputs or self.outputs):  # nothing in common: list it all as unpaired
            self.inputs = self.outputs = True
        self.levels = [level for level in ("device", "model", "data_index") if self._share(level)]
        self.paired_actual, self.paired_expected = bytearray(len(actual.operators)), bytearray(len(expected.operators))
        self._finished, self._used = bytearray(len(expected.operators)), set[tuple[int, str]]()
        positions = {key: position for position, key in enumerate(self._keys(expected))}
        self._partners = [positions.get(key) for key in self._keys(actual)]
        self._calls = [call for _, call in self._keys(actual)]
        self._producers = self._index_producers()

    def pairs_of(self, position: int) -> tuple[list[Pair], Match]:
        """Each tensor of one actual operator, with its counterpart if it has one. Changes nothing."""
        operator, partner = self.actual.operators[position], self._partners[position]
        if partner is not None and not self._same_computation(operator, self.expected.operators[partner]):
            partner = None
        mine, theirs = self._tensors(self.actual, position), self._tensors(self.expected, partner)
        pairs: list[Pair] = [] if mine or partner is not None else [(Side(position, operator, None), None)]
        used = set()
        for name, tensor in mine.items():
            other = None
            if partner is not None and (found := self._counterpart(operator, name, mine, theirs)):
                other = Side(partner, self.expected.operators[partner], found)
            elif not tensor.is_input and not self.torch:
                other = self._through_origin(operator, name, self._calls[position])
            if other is not None and other.tensor is not None:
                used.add((other.position, other.tensor.name))
            pairs.append((Side(position, operator, tensor), other))
        return pairs, Match(position, partner, used, used == {(partner, name) for name in theirs})

    def record(self, match: Match) -> None:
        """Take note of what `pairs_of` found, perhaps in another process."""
        for partner in {match.partner, *(position for position, _ in match.used)}:
            if partner is not None:
                self.paired_actual[match.position] = self.paired_expected[partner] = 1
        if match.partner is not None and match.whole:
            self._finished[match.partner] = 1
        else:
            self._used |= match.used

    def leftovers(self) -> Iterator[Side]:
        """What only the expected dump has, once every match is recorded."""
        for position, operator in enumerate(self.expected.operators):
            if not self._finished[position]:
                tensors = self._tensors(self.expected, position)
                if not tensors and not self.paired_expected[position]:
                    yield Side(position, operator, None)
                for name, tensor in tensors.items():
                    if (position, name) not in self._used:
                        yield Side(position, operator, tensor)

    def _share(self, level: str) -> bool:
        """Whether a level of the trees can tell operators apart. Device 0 is still paired with a lone device 1."""
        mine, theirs = ({getattr(op.place, level) for op in dump.operators} for dump in (self.actual, self.expected))
        return bool(mine & theirs - {None})

    def _scope(self, operator: Operator) -> Hashable:
        return tuple(getattr(operator.place, level) for level in self.levels)

    def _keys(self, dump: Dump) -> Iterator[tuple[Hashable, int]]:
        """For each operator, what it is and the how-manieth call of that."""
        calls: Counter[Hashable] = Counter()
        for operator in dump.operators:
            what: Hashable = _family(operator.name)
            if self.single_files:
                what = None
            elif not self.torch:
                what = self._scope(operator), as_in_file_name(operator.name)
            if self.by_seq:
                yield what, operator.seq
            else:
                yield what, calls[what]
                calls[what] += 1

    def _tensors(self, dump: Dump, position: int | None) -> dict[str, Tensor]:
        tensors = [] if position is None else dump.tensors(dump.operators[position])
        return {tensor.name: tensor for tensor in tensors if (self.inputs if tensor.is_input else self.outputs)}

    def _counterpart(
        self, operator: Operator, name: str, mine: dict[str, Tensor], theirs: dict[str, Tensor]
    ) -> Tensor | None:
        alias = _ARGUMENTS.get(_family(operator.name), {}).get(name) if self.torch else None
        return theirs.get(name) or (theirs.get(alias) if alias and alias not in mine else None)

    def _same_computation(self, mine: Operator, theirs: Operator) -> bool:
        """A fused operator may keep the name of its first part, while its output is that of its last."""
        if self.single_files or not (mine.origins or theirs.origins):
            return True
        if any(dump.kind == "npy" and op.type for dump, op in ((self.actual, mine), (self.expected, theirs))):
            return True  # exported from a compiled model, whose origins a .npy file cannot keep
        return all(_origin(mine, name) == _origin(theirs, name) for name, _ in mine.origins + theirs.origins)

    def _index_producers(self) -> dict[tuple[Hashable, Hashable, int], int]:
        """Expected operators by the original outputs that they declare, and by their own name."""
        producers: dict[tuple[Hashable, Hashable, int], int] = {}
        if not self.torch:
            for position, (_, call) in enumerate(self._keys(self.expected)):
                operator = self.expected.operators[position]
                for what in (as_in_file_name(operator.name), *(origin for _, origin in operator.origins)):
                    producers.setdefault((self._scope(operator), what, call), position)
        return producers

    def _through_origin(self, operator: Operator, name: str, call: int) -> Side | None:
        origin = _origin(operator, name)
        for what in (origin, origin.op):
            if (position := self._producers.get((self._scope(operator), what, call))) is not None:
                producer = self.expected.operators[position]
                for tensor in self.expected.tensors(producer):
                    if _origin(producer, tensor.name) == origin:
                        return Side(position, producer, tensor)
        return None


def _origin(operator: Operator, tensor: str) -> Origin:
    return dict(operator.origins).get(tensor) or Origin(as_in_file_name(operator.name), tensor)


def _is_exported_hdf5(dump: Dump) -> bool:
    return dump.kind == "npy" and all(op.source == f"{op.name}/{op.seq}" for op in dump.operators)


def _refuse_repeated_runs(dump: Dump) -> None:
    """Each run adds a time directory to dump_path. Pairing the oldest silently would judge a stale run."""
    times: dict[Hashable, str] = {}
    for place in dict.fromkeys(operator.place for operator in dump.operators):
        where = place.device, place.model, place.data_index
        if place.time and (earlier := times.setdefault(where, place.time)) != place.time:
            cause = f"holds more than one run, such as {earlier} and {place.time}"
            raise InputError(cause, where=dump.path, fix="name the time directory of the run that you mean")
