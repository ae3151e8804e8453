name: notes
channels:
  - conda-forge
  - defaults
dependencies:
  - anaconda-client=1.11.0=py310hca03da5_0
  - appnope=0.1.3=pyhd8ed1ab_0
  - libcxx=14.0.6=h2692d47_0
  - python=3.10.8=h3ba56d0_0_cpython
  - pyyaml=6.0=py310h8e9501a_5
  - pip:
      - pyobjc-core==9.0.1
      - requests[socks]==2.28.1
variables:
  OMP_NUM_THREADS: 04
  DEBUG: off
prefix: /Users/me/miniforge3/envs/notes
