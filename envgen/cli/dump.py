"""`envgen dump`: configure, read and compare operator dumps."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.options import JsonFlag
from envgen.errors import InputError
from envgen.terminal.output import paint, print_error, print_json, print_table, print_warning, printable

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
    mode: Annotated[
        str | None,
        typer.Option(metavar="input|output|all", help="Which tensors of each operator to dump; output in a new file."),
    ] = None,
    path: Annotated[str | None, typer.Option(metavar="DIR", help="Where CANN writes; ./dump in a new file.")] = None,
    graph: Graphs = None,
    json: JsonFlag = False,
) -> None:
    """Write the dump section of an acl.json, keeping whatever is not named."""
    from envgen.api.dump import configure_dump

    checked = configure_dump(
        file,
        models=model or (),
        ops=op or (),
        all_ops=all_ops,
        none=none,
        single_op=single_op,
        mode=mode,
        path=path,
        graphs=graph or (),
    )
    _print_checked(checked, "now dumps", json)


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="The file to check.")] = Path("acl.json"),
    graph: Graphs = None,
    strict: Annotated[bool, typer.Option("--strict", help="Count warnings as errors.")] = False,
    json: JsonFlag = False,
) -> None:
    """Validate an acl.json by CANN's rules. Exits 2 if it is invalid."""
    from envgen.api.dump import check_dump_config

    checked = check_dump_config(file, graphs=graph or (), strict=strict)
    _print_checked(checked, "is valid, and dumps", json)
    raise typer.Exit(0 if checked.ok else InputError.exit_code)


@app.command()
def ls(path: DumpPath, op: Patterns = None, json: JsonFlag = False) -> None:
    """List a dump's operators and tensors in execution order."""
    from envgen.api.dump import list_dump
    from envgen.dump.listing import table

    entries = list_dump(path, ops=op or ())
    if json:
        print_json(list(entries))
    else:
        print_table(*table(entries))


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
    from envgen.api.dump import export_dump

    exported = export_dump(path, output, ops=op or (), strides=strides, force=force)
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
    from envgen.api.dump import compare_dumps
    from envgen.dump import report

    with compare_dumps(
        actual,
        expected,
        marks=mark or (),
        atol=atol,
        min_paired=min_paired,
        strides=strides,
        jobs=jobs,
        csv=csv,
        html=html,
    ) as comparison:
        if json:
            report.write_json(comparison, sys.stdout.buffer)
        else:
            _print_comparison(comparison, report.HEADER, report.table(comparison, everything=everything))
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
