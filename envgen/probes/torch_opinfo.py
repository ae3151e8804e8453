"""The tasks that run OpInfo, torch's own catalogue of operators and inputs, on a device against the CPU.

Only a torch for Python 3 has it.
"""

import sys
import types
import unittest
import warnings

import torch

from .catalogue import LONGEST_ERROR, outcome_of, require_working_device
from .limits import LIMITS, NPU_PRODUCT_LIMIT, SUMS_FACTOR

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from .torch_probe import Probe  # noqa: F401

CPU_ERRORS = 4  # a device may be this many times as far from float64's result as the CPU is
# Where values tie, these may give any of the tied places.
ANY_OF_TIES = ("argsort",)


def list_entries(probe, job):
    # type: (Probe, dict[str, Any]) -> dict[str, Any]
    """The names of the entries; or why there are none, which is no fault of the device."""
    require_working_device(probe)
    try:
        return {"names": sorted(_entries())}
    except Exception as error:
        return {"unavailable": "{}: {}".format(type(error).__name__, error)[:LONGEST_ERROR]}


def run_entry(probe, job):
    # type: (Probe, dict[str, Any]) -> dict[str, Any]
    """One entry, in each of the types that it has on the CPU."""
    warnings.simplefilter("ignore")
    entry = _entries()[job["name"]]
    on_cpu = entry.supported_dtypes("cpu")
    names = [name for name in job["dtypes"] if getattr(torch, name) in on_cpu]
    return {"dtypes": {name: _run_type(probe, entry, name) for name in names}}


def _entries():
    # type: () -> dict[str, Any]
    try:
        import expecttest  # noqa: F401
    except ImportError:  # torch's test modules take a base class from it, which nothing here uses
        stand_in = types.ModuleType("expecttest")
        vars(stand_in)["TestCase"] = unittest.TestCase
        sys.modules["expecttest"] = stand_in
    from torch.testing._internal.common_methods_invocations import op_db

    return {".".join(filter(None, [entry.name, getattr(entry, "variant_test_name", "")])): entry for entry in op_db}


def _run_type(probe, entry, name):
    # type: (Probe, Any, str) -> dict[str, Any]
    """Stops at the first sample that fails."""
    dtype = getattr(torch, name)
    if probe.device.startswith("cuda") and dtype not in entry.supported_dtypes("cuda"):
        return {"absent": "OpInfo does not list it for cuda"}
    if _is_not_comparable(entry, probe, dtype):
        return {"skipped": "devices may rightly differ in its results"}
    try:
        torch.manual_seed(0)
        samples = list(entry.sample_inputs(probe.device, dtype))
    except Exception as error:
        (why,) = outcome_of(error, probe).values()  # of some other operator, which has its own row
        return {"skipped": "its samples cannot be made on the device: " + why}
    tally = {"compared": 0}  # type: dict[str, Any]
    for number, sample in enumerate(samples):
        outcome = _run_sample(probe, entry, sample)
        if "error" in outcome:
            return {"error": "sample {}, {}: {}".format(number, _described(sample), outcome["error"])}
        tally["compared"] += outcome.pop("compared", 0)
        tally.update(outcome)
    if not tally["compared"] and "absent" not in tally:
        return {"skipped": tally.get("skipped", "it has no sample with a value to compare")}
    tally.pop("skipped", None)
    return tally


def _is_not_comparable(entry, probe, dtype):
    # type: (Any, Probe, Any) -> bool
    """Whether torch excuses the entry from its own comparison with the CPU, as it does those that draw at random."""
    if getattr(entry, "has_nondeterministic_output", False) or entry.name in ANY_OF_TIES:
        return True
    devices = {None, "cuda", probe.device.partition(":")[0]}
    for mark in tuple(getattr(entry, "skips", ())) + tuple(getattr(entry, "decorators", None) or ()):
        if getattr(mark, "test_name", None) != "test_compare_cpu" or not mark.active_if:
            continue
        marked = mark.device_type if isinstance(mark.device_type, (list, tuple)) else [mark.device_type]
        if devices.intersection(marked) and (mark.dtypes is None or dtype in mark.dtypes):
            return True
    return False


def _run_sample(probe, entry, sample):
    # type: (Probe, Any, Any) -> dict[str, Any]
    try:
        expected = _results(entry, sample, "cpu", _on_cpu)
    except Exception as error:
        return {"skipped": "it does not run on the CPU: {}".format(error)[:LONGEST_ERROR]}
    try:
        on_device = _results(entry, sample, probe.device, _copy)
        actual = [_plain(tensor) for tensor in on_device]
    except Exception as error:
        return outcome_of(error, probe)
    if len(actual) != len(expected):
        return {"error": "{} results, not {}".format(len(actual), len(expected))}
    for number, (got, want) in enumerate(zip(actual, map(_plain, expected))):
        difference = _difference(got, want, 0.0, probe)
        if difference:
            difference = _difference(got, want, _cpu_error(entry, sample, number, want) * CPU_ERRORS, probe)
        if difference:
            return {"error": difference}
    # What never left the CPU, such as the result of a function that takes no tensor, was compared with itself.
    used_device = any(probe.holds(tensor) for tensor in on_device + _tensors(sample.input))
    return {"compared": int(used_device and any(tensor.numel() for tensor in actual))}


def _results(entry, sample, device, convert):
    # type: (Any, Any, str, Callable[[Any], Any]) -> list[Any]
    first, args, kwargs = _converted((sample.input, sample.args, sample.kwargs), convert)
    if "device" in kwargs:
        kwargs["device"] = device
    result = entry(first, *args, **kwargs)
    # It makes results unique that are not, such as the signs of eigenvectors.
    normalise = getattr(sample, "output_process_fn_grad", None)
    result = normalise(result) if normalise else result
    if isinstance(result, tuple) and hasattr(result, "values") and hasattr(result, "indices"):
        result = result.values  # the indices of values that tie are not unique
    return _tensors(result)


def _converted(value, convert):
    # type: (Any, Callable[[Any], Any]) -> Any
    if isinstance(value, torch.Tensor):
        return convert(value)
    if type(value) in (list, tuple):
        return type(value)(_converted(item, convert) for item in value)
    if isinstance(value, dict):
        return {name: _converted(item, convert) for name, item in value.items()}
    return value


def _tensors(value):
    # type: (Any) -> list[Any]
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    if isinstance(value, (bool, int, float, complex)):
        return [torch.tensor(value)]
    return [value] if isinstance(value, torch.Tensor) else []


def _copy(tensor):
    # type: (Any) -> Any
    """An operator may change its inputs. A copy also gives both sides the same strides, which a move may not keep."""
    return tensor.detach().clone()


def _on_cpu(tensor):
    # type: (Any) -> Any
    return _copy(tensor).cpu()


def _widened(tensor):
    # type: (Any) -> Any
    return _on_cpu(tensor).double() if tensor.is_floating_point() else _on_cpu(tensor)


def _plain(tensor):
    # type: (Any) -> Any
    """On the CPU, dense and real."""
    tensor = tensor.detach().cpu()
    tensor = tensor if tensor.layout == torch.strided else tensor.to_dense()
    return torch.stack([tensor.real, tensor.imag], -1) if tensor.is_complex() else tensor


def _cpu_error(entry, sample, number, result):
    # type: (Any, Any, int, Any) -> float
    """How far the CPU's own result is from the one in float64. It is large where the problem is ill-conditioned."""
    try:
        errors = (_plain(_results(entry, sample, "cpu", _widened)[number]) - result.double()).abs()
        return float(errors[torch.isfinite(errors)].max())
    except Exception:  # it has no float64, or no finite result
        return 0.0


def _difference(actual, expected, slack, probe):
    # type: (Any, Any, float, Probe) -> str | None
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return "the result is {}, not {}".format(_summary(actual), _summary(expected))
    if expected.is_floating_point():
        name = str(expected.dtype).rpartition(".")[2]
        limit = LIMITS.get(name, 0.0) * SUMS_FACTOR.get(name, 1)
        if name == "float32" and probe.device.startswith("npu"):
            limit = NPU_PRODUCT_LIMIT  # an entry does not say whether it multiplies matrices
        got, want = actual.double(), expected.double()
        sizes = torch.where(torch.isfinite(want), want.abs(), torch.zeros_like(want))
        allowed = limit * torch.max(sizes, sizes.mean()) + slack + torch.finfo(expected.dtype).tiny
        good = (got == want) | ((got - want).abs() <= allowed) | (torch.isnan(got) & torch.isnan(want))
    else:
        good = actual == expected
    wrong = (~good).nonzero()
    if not len(wrong):
        return None
    index = tuple(wrong[0].tolist())
    text = "{} of {} elements differ; the first, at {}, is {:.9g}, and {:.9g} on the CPU"
    return text.format(len(wrong), good.numel(), list(index), actual[index].item(), expected[index].item())


def _summary(tensor):
    # type: (Any) -> str
    return "{}{}".format(str(tensor.dtype).rpartition(".")[2], list(tensor.shape))


def _described(sample):
    # type: (Any) -> str
    first, args, kwargs = _converted((sample.input, sample.args, sample.kwargs), _summary)
    words = [str(first)] + [str(value) for value in args] + ["{}={}".format(*item) for item in kwargs.items()]
    return "({})".format(", ".join(words))[:LONGEST_ERROR]
