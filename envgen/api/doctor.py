"""`envgen doctor`."""

from __future__ import annotations

from envgen.api.arguments import ProfileLike, as_profile
from envgen.doctor.examine import examine
from envgen.doctor.findings import Examination
from envgen.doctor.gpu import describe_machine


def examine_machine(
    profile: ProfileLike | None = None, *, gpu: str | None = None, driver: str | None = None
) -> Examination:
    """`envgen doctor`: what stands in the profile's way here; or, given `gpu` or `driver`, on a machine with those."""
    other = None if gpu is None and driver is None else describe_machine(gpu, driver)
    return examine(None if profile is None else as_profile(profile), other)
