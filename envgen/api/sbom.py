"""`envgen sbom`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from envgen.api.arguments import ProfileLike, as_profile
from envgen.files.paths import StrPath
from envgen.files.writing import write_atomic
from envgen.local.outputs import refuse_inputs
from envgen.reports.sbom import bill_of_materials
from envgen.resolve.current import require_current_entry
from envgen.store import Store


def make_sbom(profile: ProfileLike, *, toolchain: bool = False, output: StrPath | None = None) -> dict[str, Any]:
    """`envgen sbom`: a CycloneDX document, ready for `json.dump`. With `output`, it is written there too."""
    loaded = as_profile(profile)
    document = bill_of_materials(loaded, require_current_entry(loaded, Store()), toolchain=toolchain)
    if output:
        refuse_inputs(Path(output), [loaded])
        write_atomic(Path(output), json.dumps(document, indent=2) + "\n")
    return document
