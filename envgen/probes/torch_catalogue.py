"""Where torch keeps the operators of the catalogue, whose arguments are written in its own way."""

import torch

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def find(job):
    # type: (dict[str, Any]) -> Any
    """The first of the operator's `paths` that this version has."""
    for path in job["paths"]:
        found = torch  # type: Any
        for name in path.split("."):
            found = getattr(found, name, None)
        if found is not None:
            return found
    raise NotImplementedError("torch {} has no torch.{}".format(torch.__version__, job["paths"][0]))
