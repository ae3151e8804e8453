description: "Größe 尺寸 😀: it's \"quoted\""
platform: linux/amd64
base: envgen-stand-in:1
env:
  Z_FIRST: "0755"
  SINGLE: it's
  DOUBLE: say "hello"
  BOTH: it's "both"
  BACKSLASH: C:\new\table\
  ESCAPED_QUOTE: \' and \"
  EMPTY: ""
  WORDS: None True null off 3.10
  BRACKETS: "{'a': [1, (2,)]}"
  DOLLARS: $PATH $${{ not_a_variable }}
  LETTERS: é ß Ж 尺 😀
  COMBINING: "e\u0301"
  UNPRINTABLE: "\t \e \x7f \x85 \xa0 \xad \u200b \u2028 \ue000 \U000e0001"
  URL: https://files.example/a%20b?download=1&page=2#top
copy: [{from: files/tree/données/größe.txt, to: /opt/données/}]
run:
  - "printf '%s\\n' \"a\tb\" \\\n  > /text\n"
checks:
  - {name: ünï, command: [echo, "", "it's"], stdout: '\d+\.\d*|''', timeout: 0.25}
  - {name: whole, command: "true", timeout: 7}
  - {name: default, command: "true", timeout: 300}
  - {name: small, command: "true", timeout: 0.00001}
  - {name: long, command: "true", timeout: 1234567.891}
