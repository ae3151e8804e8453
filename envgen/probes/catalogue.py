"""The tasks that run envgen's catalogue of operators. The host has the references, and judges the results.

`find` in NAME_catalogue.py gives a framework's function for an operator. Its probe has three more methods:
`call` runs one case of a function, `lacks` knows the errors that mean a missing kernel, and `round_trip` copies an
Array to the device and back.
"""

import importlib
import warnings

from .arrays import Array
from .cases import encoded, read_cases, write_json

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

LONGEST_ERROR = 300  # characters


def start(probe, job):
    # type: (Any, dict[str, Any]) -> dict[str, Any]
    """Fails if the device cannot be used at all, which would otherwise fail every operator in turn."""
    require_working_device(probe)
    return {"facts": probe.facts}


def run_cases(probe, job):
    # type: (Any, dict[str, Any]) -> dict[str, Any]
    """One operator in one type. The outcome of each case goes to the file `out`."""
    warnings.simplefilter("ignore")
    find = importlib.import_module("." + job["framework"] + "_catalogue", __package__).find
    outcomes = []
    for case in read_cases(job["file"]):
        try:
            outcomes.append({"results": [encoded(array) for array in probe.call(find(job), case)]})
        except Exception as error:
            outcomes.append(outcome_of(error, probe))
    write_json(job["out"], outcomes)
    return {}


def outcome_of(error, probe):
    # type: (Exception, Any) -> dict[str, Any]
    """What an operator's error means. If it has left the device unusable, this raises, for a new process to go on."""
    message = first_line(error)
    if isinstance(error, NotImplementedError) or probe.lacks(message):
        return {"absent": message[:LONGEST_ERROR] or "NotImplementedError"}
    require_working_device(probe)
    return {"error": ": ".join(filter(None, [type(error).__name__, message[:LONGEST_ERROR]]))}


def first_line(error):
    # type: (BaseException) -> str
    try:
        text = str(error)  # type: Any
    except UnicodeError:  # on Python 2
        text = repr(error)
    text = text.decode("ascii", "ignore").encode("ascii") if isinstance(text, bytes) else text
    return str((text.strip().splitlines() or [""])[0])


def require_working_device(probe):
    # type: (Any) -> None
    sent = Array("float32", (2,), b"\0\0\x80\x3f\0\0\0\x40")  # 1 and 2
    if probe.round_trip(sent).data != sent.data:
        raise RuntimeError("a tensor that was copied to {} and back has changed".format(probe.device))
