"""How the API takes a path."""

from __future__ import annotations

import os

StrPath = str | os.PathLike[str]
