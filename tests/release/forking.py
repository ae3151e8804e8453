"""Runs `python -m envgen` for each line of its input, in a forked child, so that the libraries are imported once."""

import gc
import json
import os
import runpy
import sys

import envgen


def become_the_command(request):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    for number, path in enumerate([os.devnull, request["stdout"], request["stderr"]]):
        os.dup2(os.open(path, os.O_RDWR), number)
    sys.argv[1:] = request["args"]
    runpy.run_module("envgen", run_name="__main__")
    sys.exit()


def main():
    for name in envgen.__all__:
        getattr(envgen, name)
    for library in ("h5py", "typer.rich_utils"):
        __import__(library)
    gc.freeze()  # or each child would copy every page that the collector walks
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            become_the_command(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
