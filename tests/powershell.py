"""Reading a Windows Dockerfile as Docker does, and running PowerShell."""

import json
import os
import subprocess

from tests.support import ROOT, program

HELPERS = ROOT / "templates/scripts/windows.ps1"


def instructions(dockerfile):
    lines = [line for line in dockerfile.replace("`\n", "").split("\n") if line.strip() and not line.startswith("#")]
    return [tuple(line.split(" ", 1)) for line in lines]


def scripts(dockerfile):
    """What PowerShell is given for each RUN. In shell form, Windows drops double quotes and repeated spaces."""
    found = []
    for name, text in instructions(dockerfile):
        if name == "RUN" and text.startswith("["):
            found.append(json.loads(text)[-1].partition("; ")[2])
        elif name == "RUN":
            found.append(" ".join(text.replace('"', "").split()))
    return found


def pwsh(script, directory, given=None):
    """Run a script with envgen's functions and with `given` in $given, and parse the JSON that it prints last."""
    (directory / "given.json").write_text(json.dumps(given))
    prelude = f". '{HELPERS}'\n$given = Get-Content -Raw given.json | ConvertFrom-Json\n"
    (directory / "test.ps1").write_text(prelude + script, encoding="utf-8")
    done = subprocess.run(
        [program("pwsh"), "-NoProfile", "-NonInteractive", "-File", "test.ps1"],
        cwd=directory,
        env={**os.environ, "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])
