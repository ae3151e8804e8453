description: What the stored registry holds
platform: linux/amd64
base: envgen-stand-in:2
sources:
  checkout: {path: files/checkout}
copy: [{from: files/tree, to: /opt/tree}]
env: {GREETING: hello}
checks:
  - {name: shell, command: "true"}
  - {name: device, command: "true", needs: npu}
