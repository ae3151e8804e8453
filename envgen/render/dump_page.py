"""A comparison as one HTML page that needs no other file."""

from __future__ import annotations

from pathlib import Path

from envgen.dump.plot import plot
from envgen.dump.report import show_cosine, show_number
from envgen.dump.result import Comparison, Row
from envgen.dump.tensors import show_shape
from envgen.files.writing import write_atomic
from envgen.render.templates import fill
from envgen.tasks.stopping import finishing

MAX_ROWS = 20_000

_COLUMNS = {
    "max_abs_error": "Max abs",
    "mean_abs_error": "Mean abs",
    "rmse": "RMSE",
    "relative_euclidean_distance": "Rel dist",
    "kl_divergence": "KL",
    "max_relative_error": "Max rel",
    "mean_relative_error": "Mean rel",
    "accumulated_relative_error": "Sum rel",
    "actual_mean": "Mean",
    "expected_mean": "Exp. mean",
    "actual_std": "Std",
    "expected_std": "Exp. std",
}


def write_html(comparison: Comparison, path: Path) -> None:
    summary = comparison.summary
    page = fill(
        "dump-compare.html.j2",
        summary=summary,
        plot=plot(comparison.rows, summary),
        rows=_rows(comparison),
        total=sum(summary.counts.values()),
        columns=_COLUMNS,
        shape=show_shape,
        number=show_number,
        cosine=show_cosine,
    )
    with finishing():
        write_atomic(path, page)


def _rows(comparison: Comparison) -> list[tuple[int, Row]]:
    """As many rows as a browser can bear, with their numbers. Passing rows are the first to give way."""
    room = {}  # for the rows of each status
    left = MAX_ROWS
    for status in ("failed", "skipped", "unpaired", "passed"):
        room[status] = min(left, comparison.summary.counts[status])
        left -= room[status]
    kept = []
    for number, row in enumerate(comparison.rows):
        if room[row.status]:
            room[row.status] -= 1
            kept.append((number, row))
    return kept
