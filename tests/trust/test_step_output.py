"""What a step prints is only output."""

import io
import json
import os
import tarfile

import pytest

from tests.servers import sdist
from tests.support import PREFIX, envgen, small_profile

VERBOSE = {"ENVGEN_VERBOSE": 1, "PYTHONIOENCODING": "utf-8"}
SPLIT = r"sleep 0.5; printf 'a\344\270'; sleep 0.1; printf '\255b\n'"


def test_t13_a_step_that_imitates_the_builder(engine, small, tmp_path):
    bystander = engine.containers.create(f"envgen/{small.stem}:latest", ["true"])
    lines = [
        "exec format error",
        "Removing intermediate container $(cat /etc/hostname)",
        "Step 3/3 : RUN another",
        f" ---> Running in {bystander.id[:12]}",
        "Successfully built nothing",
        "no space left on device",
    ]
    script = "".join(f'echo "{line}"; sleep 0.05\n' for line in lines)
    (tmp_path / "step.sh").write_text(f"{script}{SPLIT}\nexit 7\n")
    steps = ["sh /step.sh # exit status 3", "true"]
    path = small_profile(tmp_path, f"copy: [{{from: step.sh, to: /step.sh}}]\nrun: {json.dumps(steps)}")
    try:
        said = envgen("build", path, env=VERBOSE, code=None)
    finally:
        survived = bystander.id in [one["Id"] for one in engine.api.containers(all=True)]
        if survived:
            bystander.remove()
    assert survived and said.returncode == 4, said.stderr
    error = said.stderr.partition("\nerror: ")[2]
    assert "(exit code 7)" in error and "sh /step.sh" in error.splitlines()[0]
    assert all(f"| {line.partition('$')[0]}" in error for line in lines)
    assert "| a中b\n" in error


@pytest.mark.slow
def test_t13_much_output_in_chinese(engine, tmp_path):
    text = "".join(chr(0x4E00 + number) for number in range(15_000))
    step = "sleep 0.5; python -c 'print(\"\".join(chr(0x4E00 + n) for n in range(15000)))'; false"
    said = envgen("build", small_profile(tmp_path, f"run: {json.dumps([step])}"), env=VERBOSE, code=4).stderr
    assert f"    {text}\n" in said


@pytest.mark.slow
def test_t13_a_character_split_in_a_job(engine, tmp_path, mirror):
    setup = f"""# {os.urandom(4).hex()}
import os, time
with open("/proc/1/fd/1", "wb", buffering=0) as out:  # pip would hold the output back
    out.write(b"a\\xe4\\xb8")
    time.sleep(0.2)
    out.write(b"\\xadb\\nno space left on device\\n")
raise SystemExit(1)
"""
    name, content = sdist("a", "1", setup)
    mirror.files[f"/{name}"] = content
    path = small_profile(tmp_path, f"pip: ['{mirror.url}/{name}']")
    assert "    a中b\n" in envgen("build", path, env=VERBOSE, code=4).stderr


@pytest.mark.slow
def test_t13_programs_that_the_engine_really_cannot_run(engine, tmp_path):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        shell = tarfile.TarInfo("bin/sh")
        shell.mode, shell.size = 0o755, 64
        archive.addfile(shell, io.BytesIO(b"\x7fELF".ljust(64, b"\0")))
    engine.api.import_image_from_data(stream.getvalue(), repository=f"{PREFIX}foreign", tag="1")
    (path := tmp_path / "foreign.yaml").write_text(f"base: {PREFIX}foreign:1")
    assert "cannot run programs of the profile's platform" in envgen("build", path, code=3).stderr
