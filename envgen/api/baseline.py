"""`verify --baseline`: finding the earlier report before any check runs, and comparing with it afterwards."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from envgen.api.arguments import refuse_empty
from envgen.files.paths import StrPath
from envgen.profile.keys import Check
from envgen.verify.baseline import with_baseline
from envgen.verify.baseline.reading import Baselines, read_baselines
from envgen.verify.report import Report

BaselineLike = StrPath | Report | Baselines
"""The file that `--json` printed, or an earlier `Report` itself."""


def as_baselines(baseline: BaselineLike) -> Baselines:
    if isinstance(baseline, Baselines):
        return baseline
    if isinstance(baseline, Report):
        return Baselines((baseline,))
    refuse_empty(os.fspath(baseline), "--baseline")
    return read_baselines(Path(baseline))


def baseline_step(profile: str, baseline: BaselineLike | None) -> Callable[[Report, Sequence[Check]], Report]:
    """What adds the row `baseline` to a report, given the checks of any --op. One that will not do is refused now."""
    if baseline is None:
        return lambda report, chosen: report
    baselines = as_baselines(baseline)
    earlier = baselines.of(profile)
    return lambda report, chosen: with_baseline(report, earlier, baselines.path, chosen)
