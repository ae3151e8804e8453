description: A vendor's build of TVM 0.9, the oldest that can be had as a wheel
extends: parts/tvm-checks
platform: linux/amd64
python: '3.6'
pip: [hhb-tvm==2.4.5, numpy, decorator, attrs, scipy, psutil, cloudpickle, tornado, synr==0.6.0]

checks:
  - import: tvm
