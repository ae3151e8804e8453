import future  # noqa: F401

from ._C import step
from .version import __version__, flags

__all__ = ["__version__", "flags", "step"]
