description: The parent of everything.yaml
apt: [less]
env: {FROM_PARENT: "1", REPLACED: parent}
paths: {PATH: /opt/parent/bin}
run: [echo parent > /parent]
checks:
  - {name: replaced, command: "false"}
  - import: json
