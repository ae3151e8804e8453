format: 1
description: Every key but `base`, which text.yaml has
extends: parent.yaml
platform: linux/amd64
tested: {binary: rendered only, source: rendered only}
vars:
  level: {default: "2", choices: ["2", "3"], help: How hard to optimise}
  flavour: {default: plain, when: {level=3: fast}}
  notes: {default: files/notes.txt, path: true}
as_of: 2024-01-31
python: 3.7.5
apt: [file]
conda: [zlib]
pip:
  - alpha==1.0
  - compiled
  - pinned
  - linked
  - files/wheels/local-1.0-py3-none-any.whl
  - remote @ http://index.example/files/remote-1.0-py3-none-any.whl
requirements: requirements.txt
constraints: [gamma<2]
no_binary: [compiled]
pip_index: {pinned: http://pinned.example/simple}
index_url: http://index.example/simple
extra_index_urls: [http://extra.example/simple]
find_links: [files/links]
toolchain:
  apt: [make]
  conda: [bzip2]
  pip: [gamma]
  env: {CFLAGS: "-O${{ level }}"}
  paths: {PATH: [/opt/tools/bin]}
sources:
  tool:
    archive: ["https://files.example/tool-1.0.tar.gz?download=1", https://mirror.example/tool-1.0.tar.gz]
    sha256: 7a1a0a54371275ce2dfc5cd093775bb025c365846512961e7e5ceaecb437ef15
    unpack: false
  library:
    git: https://git.example/library.git
    tag: v1.0
    commit: 4ff3872a2099993bf7e8c588f7182f3df777205b
    submodules: false
    into: checkout/third_party/library
  checkout: {path: files/checkout}
builds:
  second-by-name:
    sources: [checkout, library]
    patches: [files/fix.patch]
    files: [files/hello.sh, files/tree]
    env: {Z: last, A: first}
    steps: ['make -j"$JOBS"', make install]
    memory_per_job: 1.5
    keep: [/opt/built/*]
  first-by-name:
    sources: [tool]
    steps: [python setup.py bdist_wheel]
    wheels: [dist/*.whl]
    provides: [tool]
links: [{from: /opt/built/bin/*, to: /usr/local/bin/}]
copy:
  - {from: "${{ notes }}", to: /opt/}
  - {from: files/hello.sh, to: /usr/local/bin/hello}
  - {from: files/tree, to: /opt/tree}
env: {REPLACED: child, FLAVOUR: "${{ flavour }}", MACHINE: "${{ machine }}"}
paths: {PATH: [/opt/tree/bin], LD_LIBRARY_PATH: [/opt/built/lib, /opt/lib]}
run:
  - hello > /greeting
  - |
    echo one > /lines
    echo two >> /lines
devices: [cuda, npu]
mounts: ["/srv/data:/data", /srv/models]
checks:
  - {name: replaced, command: hello, stdout: ^hello$}
  - command: [test, -s, /greeting]
  - {op: add, framework: torch}
  - {op: logreg, framework: tvm, data: files/notes.txt}
  - {script: files/check.py, files: [files/notes.txt, files/tree], needs: cuda, timeout: 600}
when:
  level=3, route!=source: {env: {FAST: "yes"}}
routes:
  binary: {}
  source:
    sources:
      moving: {git: https://git.example/moving.git, branch: main}
      installer: {supplied: The vendor's installer, unpack: false, into: vendor, redistributable: false}
