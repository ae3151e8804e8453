"""The command line. Its functions parse, call the API and print. They import the API on use, to start fast."""

from __future__ import annotations

import gc
import io
import os
import sys
from contextlib import suppress

from envgen.cli.signals import exit_stopped, stop_on_signals
from envgen.tasks.stopping import PROCESS, checkpoint

_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def main() -> None:
    """Run `envgen`. After a signal it exits 130, whatever else the stop has made go wrong."""
    stop_on_signals()
    gc.set_threshold(100_000)  # starting up makes many objects and no garbage
    sys.setswitchinterval(0.0005)  # or a download waits 5 ms for every packet while another thread writes a layer
    try:
        _run_command()
    finally:
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()  # while a signal can still end the wait for a reader
        if PROCESS.stopped:
            exit_stopped()
        gc.freeze()  # or the interpreter would go through them all again as it exits


def _run_command() -> None:
    """Turn every expected failure into one short message and its exit code."""
    from envgen.cli.app import make_app
    from envgen.errors import EnvgenError, from_os_error
    from envgen.terminal.progress import showing_progress

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names come from files, and terminals may be ASCII
    try:
        with showing_progress(verbose=bool(os.environ.get("ENVGEN_VERBOSE"))):
            app = make_app(sys.argv[1] if len(sys.argv) > 1 else None)
            checkpoint()
            app(prog_name="envgen")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would fail too
        sys.exit(_BROKEN_PIPE)
    except (EnvgenError, OSError) as caught:
        from envgen.cli.reports import print_failure

        checkpoint()
        error = from_os_error(caught) if isinstance(caught, OSError) else caught
        print_failure(error)
        sys.exit(error.exit_code)
