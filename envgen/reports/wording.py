"""What the terminal and every report say about a verdict, so that they all say the same."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from envgen.errors import EnvgenError
    from envgen.explain.findings import Finding
    from envgen.verify.report import CheckResult, Outcome, Report

OUTCOMES: tuple[Outcome, ...] = ("failed", "passed", "not implemented", "skipped")
_AGAINST_BASELINE = {
    "passed": "no worse than the baseline",
    "failed": "worse than the baseline",
    "skipped": "not compared with the baseline",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PLACEHOLDER = re.compile(r"(`envgen \w+ )PROFILE\b")
_PARTLY_NAMED = re.compile(r"No module named [\w.]+")
# XML cannot hold most of these even as references, and UTF-8 cannot hold the surrogates.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    """`text` without colour codes, and with the characters that no document can hold spelt out."""
    return _UNWRITABLE.sub(lambda match: ascii(match[0])[1:-1], _COLOUR.sub("", text))


def overall_state(report: Report, errors: Sequence[EnvgenError]) -> str:
    """The report's state, unless none of its checks failed and `errors` kept some from running."""
    return "incomplete" if errors and report.ok else report.state


def check_title(name: str, device: str) -> str:
    return name if device == "cpu" else f"{name} [{device}]"


def tally(report: Report) -> str:
    """The profile's checks by outcome, and then how the contents and a baseline compared."""
    outcomes = [check.outcome for check in report.own_checks]
    words = ["nothing was verified"] if report.state == "unverified" and "passed" not in outcomes else []
    words += [f"{outcomes.count(outcome)} {outcome}" for outcome in OUTCOMES if outcome in outcomes]
    for row in report.checks:
        if row.kind == "contents":
            words.append("contents match" if row.status == "passed" else "contents do not match")
        elif row.kind == "baseline":
            words.append(_AGAINST_BASELINE[row.status])
    if report.checks_only:
        words.append("checks only: the contents were not compared")
    return ", ".join(words)


def detail(check: CheckResult) -> str:
    """What a pass measured, or why the check did not pass."""
    if check.status != "passed":
        return check.reason
    error = check.metrics.get("max_abs_error")
    measured = f"max error {error:.2g}" if error is not None else str(check.metrics.get("version") or "")
    return "; ".join(filter(None, [measured, check.reason]))


def diagnosis(output: str, profile: str = "") -> Finding | None:
    """The known cause of a failure that printed `output`, if there is one. Its fix has `profile` in its commands."""
    from msgspec.structs import replace

    from envgen.explain.logs import findings_in_text

    findings = findings_in_text(output)
    # A warning that the job got past does not explain the error that came after it.
    likely = findings[:1] + [finding for finding in findings[1:] if not finding.survived]
    found = next((finding for finding in likely if finding.known and not finding.harmless), None)
    if found and profile:
        return replace(found, fix=_PLACEHOLDER.sub(lambda command: command[1] + profile, found.fix))
    return found


def check_diagnosis(check: CheckResult, profile: str = "") -> Finding | None:
    """The known cause of a failed check. Its fix names all the Debian packages that the check lacked."""
    from msgspec.structs import replace

    if check.status != "failed" or check.kind == "baseline":  # which quotes the reasons of other rows
        return None
    text = f"{check.output}\n{check.reason}"
    if check.missing_module:  # Python 2 names only a part of it
        text = _PARTLY_NAMED.sub(f"No module named '{check.missing_module}'", text)
    finding = diagnosis(text, profile)
    if finding and (remedy := _remedy_for_module(check)):
        return replace(finding, cause=remedy[0], fix=remedy[1])
    if finding and check.missing_apt and len(check.missing_libraries) > 1:
        from envgen.explain.providers import remedy_for_libraries

        cause = f"These shared libraries are not on the loader's path: {', '.join(check.missing_libraries)}."
        return replace(finding, cause=cause, fix=remedy_for_libraries(check.missing_libraries))
    return finding


def _remedy_for_module(check: CheckResult) -> tuple[str, str] | None:
    """The cause and the fix, where a missing module is to be had and only did not reach the code that imports it."""
    from envgen.verify.report import ONLY_FOR_CHECKS, UNLISTED_FILE

    name = (check.missing_module or "").partition(".")[0]
    if check.metrics.get(ONLY_FOR_CHECKS):
        cause = f"{name} comes with `check_packages`, which the reference has. The operator has only the image."
        return cause, "If only the reference needs it, import it inside that function. Otherwise add it to `pip`."
    if path := check.metrics.get(UNLISTED_FILE):
        cause = f"{name} is your own {path}, and a check gets only the files that it lists."
        return cause, f"Add `files: [{path}]` to the check, or that path to the `files` that it has."
    return None
