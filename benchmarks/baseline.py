"""The baseline: the Dockerfile that HPC Container Maker writes for gpu-dump's stack."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from envgen.data.platforms import platforms
from envgen.fetch.settings import conda_settings
from envgen.lock.channels import channel_url

RECIPE = """\
Stage0 += baseimage(image={base!r}, _distro="ubuntu")
packages = ["python=3.7.5", "pip", "hdf5=1.10.6"]
Stage0 += conda(eula=True, prefix="/opt/conda", channels=["conda-forge"], packages=packages)
Stage0 += pip(pip="/opt/conda/bin/pip", ospackages=[], packages={pip!r})
"""


def hpccm_command(directory: Path, base: str, *more: str) -> list[str]:
    (directory / "recipe.py").write_text(RECIPE.format(base=base, pip=["torch==1.5.0", "numpy", "h5py", *more]))
    return [str(Path(sys.executable).with_name("hpccm")), "--recipe", str(directory / "recipe.py")]


def write_dockerfile(directory: Path, base: str, *more: str) -> None:
    """One change, in the baseline's favour: micromamba stands in for Miniconda, which only Anaconda's site has."""
    text = subprocess.run(hpccm_command(directory, base, *more), capture_output=True, text=True, check=True).stdout
    channel = next(iter(conda_settings().mirrors), None) or channel_url()
    archive = platforms()["linux/amd64"].micromamba.partition("#")[0]
    found = re.search(r"(?s)RUN mkdir -p /var/tmp && wget.*?conda install -y (.*?) &&.*?\.sh\n", text)
    if not found:
        raise SystemExit("this version of hpccm installs conda in a way that the benchmark does not know")
    step = (
        f"RUN wget -q -O - {channel}/{archive} | tar -xj -C /var/tmp bin/micromamba && "
        f"/var/tmp/bin/micromamba create -q -y -r /var/tmp/root -p /opt/conda -c {channel} {found[1]} && "
        "rm -rf /var/tmp/* /root/.cache\n"
    )
    (directory / "Dockerfile").write_text(text.replace(found[0], step))
