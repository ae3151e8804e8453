title: Errors of no known kind
rules:
  - id: crash
    role: suspect
    match: ['Segmentation fault|段错误|Signals\.SIGSEGV|(exit code|non-zero code):? 139\b']
    examples: ["Segmentation fault (core dumped)"]
    cause: The program crashed (SIGSEGV), and the cause is unknown.
    fix: "Run it with `python -X faulthandler` or gdb to see where. Libraries of mixed versions are a common reason; `as_of` picks a set from one date."
  - id: gave-up
    role: consequence
    match:
      - '^g?make(\[\d+\])?: \*\*\* (\[|Waiting)|ninja: build stopped|FAILED: |compilation terminated|\berrors? (generated|detected in)|recipe for target .* failed|Error compiling objects for extension|Error building extension|Build did NOT complete|Configuring incomplete|Build FAILED'
      - 'ld returned \d+ exit status|linker command failed|error (MSB6006|MSB3073|MSB3721|LNK1120)|CMake Generate step failed'
      - 'returned a non-zero code|did not complete successfully|executor failed running|failed to solve: process|(?i:(process completed|job failed:?|exited|failed) (with )?(exit|error) (code|status))'
      - 'subprocess-exited-with-error|metadata-generation-failed|legacy-install-failure|failed-wheel-build|did not run successfully|Command errored out|(?i:Failed (building wheel|cleaning build dir|to build)|Could not build wheels)|CalledProcessError|error: [Cc]ommand .* failed|finished with status ''error''|\.\.\. error$'
      - '^ERROR: (Complete output|Exception:|Traceback|pip''s dependency resolver)|E: Sub-process|Errors were encountered while|tar: (Error is not recoverable|Child returned|Exiting)|ChildFailedError|CondaEnvException: Pip failed|note: This error originates|TVMError: Traceback|CompileError: command .* failed|Encountered error while|=> ERROR '
    examples: ["make[2]: *** [Makefile:10: all] Error 2"]
    cause: The cause is unknown. This line only reports that a step failed.
    fix: "Read the output just above it. If there is none, run the step again verbosely, and capture stderr too."
  - id: unknown-error
    role: error
    match:
      - '(:\d+|\(\d+(,\d+)?\) ?)(: |：)(fatal error|error|Error|错误|catastrophic error)( [A-Z]+\d+)?[:：]'
      - '\b(error|错误) (C|LNK|MSB)\d+ ?:'
      - '\x{fffd} (C[1-3]|LNK[12])\d\d\d ?:' # the numbers of errors, and not of warnings
      - '^(\w+\.)*([A-Z]\w*(Error|Exception)|Exception|KeyboardInterrupt)(: |$)'
      - '^configure(:\d+)?: error: |Check failed: |Assertion .* failed|what\(\): |nvcc fatal|LLVM ERROR|: \*\*\* .*Stop\.'
    examples: ["a.c:3:1: error: expected ';' before '}' token", "ValueError: shapes differ"]
    cause: The cause is unknown. This is the likeliest first error.
    fix: &look Read the log around this line, and search for the message together with the name and version of the package.
  - id: unknown-failure
    role: suspect
    match:
      - '(^|[\s\[:])(?i:error|fatal|panic|critical)( \w?\d+)? ?(:[^:]|:$|\]|!)|错误[:：]'
      - '^(E: |ERROR |FATAL |FAIL:|FAILED |CMake Error|Err:\d|E[A-Z]?\d\d\d\d[: ]|[EF] tensorflow/|curl: \(\d+\))'
      - 'core dumped|Bus error|^Aborted|^FATA\[|npm ERR! |\*FAILED\*|: (cannot|Cannot|can''t|unable to|failed to) |: No such file or directory|: (invalid|unrecognized) option|[Ss]yntax error'
    examples: ["ERROR: the widget is out of alignment"]
    cause: The cause is unknown. This is the likeliest first error.
    fix: *look
  - id: unknown-trouble
    role: hint
    match:
      - '(?i)(^|[ :])(failed to|failed[:.!]|failure[ :]|could not|couldn''t|cannot|can''t|unable to|not (found|permitted|supported)|timed out|bad file descriptor|invalid argument|error[ :])'
      - '\[E\] |失败|无法'
    examples: ["the widget failed to align"]
    cause: The cause is unknown. This is the likeliest first error.
    fix: *look
