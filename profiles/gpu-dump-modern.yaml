description: Today's PyTorch with HDF5, for operator dumps on a recent GPU
extends: [parts/dumper, parts/torch-checks]
platform: linux/amd64
python: '3.12'
pip: [torch, numpy, h5py]
apt: [hdf5-tools]
devices: [cuda]

checks:
  - import: torch
  - import: h5py
  - command: h5dump --version
    stdout: Version \d+\.\d+
  - {name: dump a training step, script: ../envgen/dumper/check_dump.py}
  - {name: dump a training step on cuda, script: ../envgen/dumper/check_dump.py, needs: cuda}

tested: {binary: verified}
