"""What the ci command prints; and, where it is a step of the workflow, what it tells GitHub."""

from __future__ import annotations

from pathlib import Path

import msgspec

from envgen.api.ci_changes import Touched
from envgen.api.ci_upgrade import Upgraded
from envgen.host.github import set_output
from envgen.render.workflow.text import Workflow
from envgen.reports.changes import changes_markdown, choice_markdown, contents_markdown, outdated_markdown
from envgen.reports.summary import append_summary
from envgen.terminal.output import print_document, print_error, print_json, print_table, print_warning, printable
from envgen.text.wording import counted

_MOST_DIFFERENCES = 40


def print_written(workflow: Workflow, path: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(_described(workflow, path, ok=True))
    else:
        print_document(f"{path}\n" if path else workflow.text)


def print_checked(workflow: Workflow, path: Path, as_json: bool) -> int:
    """Gives the exit code."""
    ok = workflow.is_written(path)
    differences = workflow.differences(path)
    if not ok:
        append_summary(outdated_markdown(path.name, workflow.command, differences))
    if as_json:
        print_json(_described(workflow, path, ok=ok))
    elif ok:
        print(printable(f"{path} is current"))
    else:
        shown = differences[:_MOST_DIFFERENCES] if path.exists() else []
        print(printable("\n".join([f"{path} is missing or out of date; run this without --check", *shown])))
    return 0 if ok else 1


def _described(workflow: Workflow, path: Path | None, *, ok: bool) -> dict[str, object]:
    return {"ok": ok, "path": path and str(path), "jobs": workflow.jobs, "text": workflow.text}


def print_touched(touched: Touched, total: int, as_json: bool) -> None:
    set_output("jobs", msgspec.json.encode(touched.jobs).decode())
    summary = choice_markdown(touched.reasons, total, touched.everything)
    if touched.locks is not None:
        summary += changes_markdown(touched.locks, touched.unreadable, "compared") + contents_markdown(touched.locks)
    append_summary(summary)
    for lock, cause in touched.unreadable.items():
        print_warning(f"{lock} {cause}")
    if as_json:
        print_json(touched)
        return
    for entry in touched.locks or ():
        listed = [f"  {change}" for change in entry.changes] if entry.state == "changed" else []
        print(printable("\n".join([f"{entry.title}: {entry.state}", *listed])))
    if touched.reasons:
        print_table(("job", "why"), list(touched.reasons.items()))
    why = f": {touched.everything}" if touched.everything else ""
    print(printable(f"{len(touched.jobs)} of {counted(total, 'job')} to run{why}"))


def print_upgraded(upgraded: Upgraded, as_json: bool) -> int:
    """Gives the exit code."""
    set_output("changed", "true" if upgraded.locks else "false")
    failures = {name: error.cause for name, error in upgraded.failures.items()}
    markdown = changes_markdown(upgraded.locks, failures, "upgraded")
    append_summary(markdown)
    for error in upgraded.failures.values():
        print_error(error)
    if as_json:
        print_json({"ok": not failures, "locks": upgraded.locks, "failures": failures})
    else:
        print_document(printable(markdown))
    return max((error.exit_code for error in upgraded.failures.values()), default=0)
