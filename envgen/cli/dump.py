"""`envgen dump`: configure, read and compare operator dumps."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.terminal.output import JsonFlag, paint, print_error, print_json, print_table, print_warning, printable

if TYPE_CHECKING:
    from envgen.dump.acl.check import Checked
    from envgen.dump.result import Comparison

app = typer.Typer(no_args_is_help=True, help="Configure, read and compare operator dumps.")

_KINDS = "an HDF5 file, a CANN or .npy file, or a directory of them"
DumpPath = Annotated[Path, typer.Argument(metavar="PATH", help=f"The dump: {_KINDS}.")]
Patterns = Annotated[
    list[str] | None, typer.Option("--op", metavar="PATTERN", help="Only operators with this name or type; * matches.")
]
Graphs = Annotated[
    list[Path] | None,
    typer.Option("--graph", metavar="FILE", help="A model's JSON from `atc --mode=1`, to check operators against."),
]
Strides = Annotated[
    bool,
    typer.Option("--strides/--no-strides", help="Read CPU and GPU tensors in HDF5 through their Stride attribute."),
]


@app.callback()
def _prepare() -> None:
    # The blocks that numpy is given are too small for BLAS threads, which would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@app.command()
def config(
    file: Annotated[Path, typer.Argument(help="The file to create or edit.")] = Path("acl.json"),
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A model to dump: its name or .om file. Repeatable.")
    ] = None,
    op: Annotated[
        list[str] | None, typer.Option("--op", "--layer", metavar="NAME", help="Only this operator. Repeatable.")
    ] = None,
    all_ops: Annotated[bool, typer.Option("--all-ops", help="Drop the models' selections of operators.")] = False,
    none: Annotated[bool, typer.Option("--none", help="Stop dumping the given models, or everything.")] = False,
    single_op: Annotated[bool, typer.Option("--single-op", help="Dump single-operator calls, not models.")] = False,
    mode: Annotated[str | None, typer.Option(metavar="input|output|all", help="Output, in a new file.")] = None,
    path: Annotated[str | None, typer.Option(metavar="DIR", help="Where CANN writes; ./dump in a new file.")] = None,
    graph: Graphs = None,
    json: JsonFlag = False,
) -> None:
    """Write the dump section of an acl.json, keeping whatever is not named."""
    from envgen.dump.acl.edit import Change, configure

    change = Change(model or (), op or (), none, single_op, mode, path, all_ops)
    _print_checked(configure(file, change, graphs=graph or ()), "now dumps", json)


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="The file to check.")] = Path("acl.json"),
    graph: Graphs = None,
    strict: Annotated[bool, typer.Option("--strict", help="Count warnings as errors.")] = False,
    json: JsonFlag = False,
) -> None:
    """Validate an acl.json by CANN's rules. Exits 2 if it is invalid."""
    from envgen.dump.acl.check import check as check_file

    checked = check_file(file, graphs=graph or (), strict=strict)
    _print_checked(checked, "is valid, and dumps", json)
    raise typer.Exit(0 if checked.ok else 2)


@app.command()
def ls(path: DumpPath, op: Patterns = None, json: JsonFlag = False) -> None:
    """List a dump's operators and tensors in execution order."""
    from envgen.dump.listing import entries, select, table
    from envgen.dump.reader import open_dump

    with open_dump(path) as dump:
        found = entries(dump, select(dump, op or ()))
        if json:
            print_json(list(found))
        else:
            print_table(*table(found))
        for warning in dump.warnings:
            print_warning(warning)


@app.command()
def export(
    path: DumpPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write the .npy files.")],
    op: Patterns = None,
    strides: Strides = True,
    force: Annotated[bool, typer.Option("--force", help="Also replace files that envgen did not write.")] = False,
    json: JsonFlag = False,
) -> None:
    """Write a dump's tensors as .npy files, in their logical shapes."""
    from envgen.dump.export import export as export_dump
    from envgen.dump.listing import select
    from envgen.dump.reader import open_dump

    with open_dump(path, strides=strides) as dump:
        exported = export_dump(dump, select(dump, op or ()), output, force=force)
    for warning in exported.warnings:
        print_warning(warning)
    if json:
        print_json(exported)
    else:
        print(printable(f"wrote {len(exported.files):,} .npy file(s) to {output}"))


@app.command()
def compare(
    actual: Annotated[Path, typer.Argument(help=f"The dump under test: {_KINDS}.")],
    expected: Annotated[Path, typer.Argument(help="The reference dump.")],
    mark: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=VALUE", help="Change a pass mark, as in cosine=0.999 or rmse=off. Repeatable."),
    ] = None,
    atol: Annotated[float, typer.Option(help="Pass any tensor whose largest absolute error is at most this.")] = 0.0,
    min_paired: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="Fail if a smaller share of operators is paired.")
    ] = 0.0,
    strides: Strides = True,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Most processes to use; by default one a core, up to 4.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Print every row, however many.")] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write every row as CSV.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with a plot.")] = None,
    json: JsonFlag = False,
) -> None:
    """Find the first operator whose tensors differ. Exits 1 if there is one, or if nothing could be compared."""
    from envgen.dump import report
    from envgen.dump.compare import compare as compare_dumps
    from envgen.dump.marks import parse_marks
    from envgen.dump.workers import default_jobs

    marks, jobs = parse_marks(mark or (), atol), jobs or default_jobs()
    report.check_targets([path for path in (csv, html) if path], (actual, expected))
    with compare_dumps(actual, expected, marks, min_paired=min_paired, strides=strides, jobs=jobs) as comparison:
        if csv:
            report.write_csv(comparison, csv)
        if html:
            from envgen.render.dump_page import write_html

            write_html(comparison, html)
        if json:
            report.write_json(comparison, sys.stdout.buffer)
        else:
            _print_comparison(comparison, report.HEADER, report.table(comparison, everything=everything))
        for warning in comparison.summary.warnings:
            print_warning(warning)
        raise typer.Exit(0 if comparison.summary.ok else 1)


def _print_checked(checked: Checked, verb: str, json: bool) -> None:
    for finding in checked.findings:
        located = finding.at(Path(checked.file))
        if finding.severity == "error":
            print_error(located)
        else:
            print_warning(str(located))
    if json:
        print_json(checked)
    else:
        print(printable(f"{checked.file} {verb} {checked.dumps}" if checked.ok else f"{checked.file} is invalid"))


def _print_comparison(comparison: Comparison, header: tuple[str, ...], cells: list[list[str]]) -> None:
    summary = comparison.summary
    print(paint(printable(summary.verdict).replace("\n", " "), "green" if summary.ok else "red", sys.stdout))
    if first := summary.first_divergence:
        print(f"  {printable(first.reason)}\n  {first.about_inputs()}")
    print(f"{summary.paired}\ntensors: {summary.tally()}")
    if cells:
        print()
        print_table(header, cells)
    if hidden := sum(summary.counts.values()) - len(cells):
        print(f"{hidden:,} row(s) not shown: use --all, --csv or --html", flush=True)
