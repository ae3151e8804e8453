"""Will it run here? The machine against the tables in envgen/data/, by the packages and versions in a profile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from envgen import progress

if TYPE_CHECKING:
    from envgen.api.session import Session


def warn_about_host(session: Session) -> None:
    """Warn of whatever would keep the image from running here. It is never an error: it may be meant for elsewhere."""
    from envgen.doctor.contents import read_contents
    from envgen.doctor.examine import hardware_findings

    for finding in hardware_findings(read_contents(session.profile)):
        if finding.status != "ok":
            progress.warn(f"on this machine: {finding.text}" + (f"\n  fix: {finding.fix}" if finding.fix else ""))
