"""The tasks that run an operator of the profile's own, and its reference. The host draws the inputs, and judges.

A job's `code` is the directory with the user's files. Its `op` and `reference` each have a `path` below that, the
function's `name`, and a `title` for messages.
"""

import functools
import importlib
import inspect
import json
import os
import re
import sys
import warnings

from .arrays import Array
from .cases import Operand, encoded, read_cases, write_json
from .catalogue import outcome_of
from .own_code import UnusableError, arity, load_function, message_of, own_words, traceback_of

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

    from .cases import Case  # noqa: F401

# How the frameworks say that they cannot follow a function backwards.
NO_GRADIENT = re.compile(
    r"requires? grad|in-?place operation|derivative for|implement .*backward|autograd formula|automatic differentiation"
    r"|Tracer|Concretization|[Dd]ifferentiat|JVP|[Tt]ranspose rule|No gradient defined|gradient registry"
)
NO_STRIDES = re.compile(r"contiguous|view size is not compatible|stride", re.IGNORECASE)
# These refuse no input. Their text is the name of a variable, a module or a file, which may be `stride`.
ONLY_NAMES = (NameError, ImportError, EnvironmentError)


def reporting_errors(task):
    # type: (Callable[[Any, dict[str, Any], str], dict[str, Any]]) -> Callable[[Any, dict[str, Any]], dict[str, Any]]
    """Run a task in the directory of the user's files, which it also gets. An error's traceback is of those alone."""

    @functools.wraps(task)
    def run(probe, job):
        # type: (Any, dict[str, Any]) -> dict[str, Any]
        warnings.simplefilter("ignore")
        job = dict(job, **{key: os.path.abspath(job[key]) for key in ("file", "out") if key in job})
        root = os.path.realpath(job["code"])
        os.chdir(root)
        try:
            return task(probe, job, root)
        except (Exception, SystemExit) as error:
            return {"error": message_of(error, root), "traceback": traceback_of(error, root)}

    return run


@reporting_errors
def describe(probe, job, root):
    # type: (Any, dict[str, Any], str) -> dict[str, Any]
    """How many inputs each function takes."""
    importlib.import_module("numpy")  # which the reference needs, even where the framework does not
    operator, reference = load_function(job["op"], root), load_function(job["reference"], root)
    if operator == reference:
        said = "{} and {} are the same function, so the check could not fail"
        raise UnusableError(said.format(job["op"]["title"], job["reference"]["title"]))
    return {"op": arity(operator), "reference": arity(reference)}


@reporting_errors
def run_reference(probe, job, root):
    # type: (Any, dict[str, Any], str) -> dict[str, Any]
    """`file` has, for each case, the sets of inputs that the host needs the results of. A case ends at an error."""
    import numpy

    numpy.seterr(all="ignore")
    operator, reference = load_function(job["op"], root), load_function(job["reference"], root)
    with open(job["file"]) as stream:
        cases = json.load(stream)
    outcomes = []
    for sets_of_inputs in cases:
        outcome = {"results": []}  # type: dict[str, Any]
        for number, described in enumerate(sets_of_inputs):
            inputs = [Operand(one).stored.numpy() for one in described]
            try:
                results = reference(*inputs) if number else _without(operator, reference, inputs)
                outcome["results"].append([encoded(array) for array in _arrays(results)])
            except Exception as error:
                outcome.update(error=message_of(error, root), traceback=traceback_of(error, root))
                outcome["is_refusal"] = isinstance(error, (ValueError, AssertionError, numpy.linalg.LinAlgError))
                break
        outcomes.append(outcome)
    write_json(job["out"], outcomes)
    return {}


@reporting_errors
def run_cases(probe, job, root):
    # type: (Any, dict[str, Any], str) -> dict[str, Any]
    """The operator in one type. The outcome of each case goes to the file `out`."""
    operator = load_function(job["op"], root)
    outcomes = []
    for case in read_cases(job["file"]):
        try:
            outcomes.append({"results": [encoded(array) for array in probe.call(operator, case)]})
        except Exception as error:
            outcomes.append(_outcome_of(error, case, probe, root))
    write_json(job["out"], outcomes)
    return {}


def _outcome_of(error, case, probe, root):
    # type: (Exception, Case, Any, str) -> dict[str, Any]
    """An operator may refuse a gradient or a strided input, where it does so aloud."""
    message, trace = message_of(error, root), traceback_of(error, root)
    said = "" if isinstance(error, ONLY_NAMES) else own_words(error)
    if case.differentiated and NO_GRADIENT.search(said):
        return {"absent": message}
    if any(one.view for one in case.inputs) and (isinstance(error, AssertionError) or NO_STRIDES.search(said)):
        return {"absent": message}
    outcome = outcome_of(error, probe)
    return {"error": message, "traceback": trace} if "error" in outcome else outcome


def _without(operator, reference, inputs):
    # type: (Any, Any, Sequence[Any]) -> Any
    """What the reference gives. One that asks the operator would agree with it, whatever that computes."""
    function = inspect.unwrap(operator) if hasattr(inspect, "unwrap") else operator
    code = getattr(function, "__code__", None)
    if code is None or function.__closure__:  # a closure shares its code with others from the same factory
        return reference(*inputs)
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event) if frame.f_code is code else None)
    try:
        results = reference(*inputs)
    finally:
        sys.setprofile(None)
    if calls:
        raise UnusableError("it calls the operator, so the check could not fail; compute it with numpy alone")
    return results


def _arrays(results):
    # type: (Any) -> list[Array]
    """A reference's outputs. A list is several of them only if it holds arrays."""
    import numpy

    is_list_of_arrays = (
        isinstance(results, list) and results and all(hasattr(one, "shape") and one.shape for one in results)
    )
    arrays = []
    for result in results if isinstance(results, tuple) or is_list_of_arrays else [results]:
        array = numpy.asarray(result)
        if array.dtype.kind not in "fiub":
            found = "None" if result is None else "of type {}".format(getattr(result, "dtype", type(result).__name__))
            raise UnusableError("its result is {}, and not an array of real numbers".format(found))
        arrays.append(Array.from_numpy(array.astype("float64") if array.itemsize > 8 else array))
    return arrays
