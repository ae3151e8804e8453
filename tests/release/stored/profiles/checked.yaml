description: Each kind of result, for `verify --python`
checks:
  - import: json
  - {name: fails, command: echo wrong; exit 1}
  - {name: device, command: "true", needs: npu}
