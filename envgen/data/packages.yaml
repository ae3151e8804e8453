# PyPI names that are not what people take them for.
misleading:
  tvm: the PyPI package tvm is unrelated to Apache TVM, which is apache-tvm
  pytorch: the PyPI package pytorch is only a placeholder; PyTorch is torch
  sklearn: the PyPI package sklearn is only a placeholder; use scikit-learn

# Where builds with a local version (the part after +) are published: a pattern for it, and the index.
local_versions:
  torch: &pytorch {'cpu|cu\d+|rocm[\d.]+|xpu': 'https://download.pytorch.org/whl/{local}'}
  torchvision: *pytorch
  torchaudio: *pytorch

# conda-forge packages whose Python distribution has another name.
conda_to_pypi:
  matplotlib-base: matplotlib
  msgpack-python: msgpack
  py-opencv: opencv-python
  pytables: tables
  python-graphviz: graphviz
  python-tzdata: tzdata
  pytorch: torch
  tensorflow-base: tensorflow

# For `verify --image` and `--python`: other distributions that also give what a conda package does.
conda_met_by:
  opencv: &opencv [opencv-python, opencv-python-headless, opencv-contrib-python, opencv-contrib-python-headless]
  py-opencv: *opencv
  brotli-python: [brotli]
  dask-core: [dask]
  psycopg2: [psycopg2-binary]
  py-xgboost: [xgboost]
  pyqt: [pyqt5]
  python-blosc: [blosc]
  python-build: [build]
  python-duckdb: [duckdb]
  python-fastjsonschema: [fastjsonschema]
  python-flatbuffers: [flatbuffers]
  python-lmdb: [lmdb]
  python-xxhash: [xxhash]
  pytorch-cpu: [torch]
  seaborn-base: [seaborn]

# conda-forge's programs and libraries that a PyPI package of the same name does not give.
unrelated_on_pypi:
  [blosc, brotli, curl, ffmpeg, flatbuffers, geos, git, graphviz, hdf5, lmdb, make, nodejs, proj, readline, snappy, tk,
   tzdata, xxhash, yaml, zlib, zstd]
