title: Memory, disk and processor
rules:
  - id: compiler-killed
    match: ['internal compiler error: (Killed|已杀死)', '(Killed|已杀死) signal terminated program', 'ld terminated with signal 9', 'unable to execute command: Killed', 'virtual memory exhausted', '(cc1|cc1plus|lto1): out of memory', 'LLVM ERROR: out of memory', 'died due to signal 9', '\*\*\* \[.*\] Killed']
    examples: ["c++: internal compiler error: Killed (program cc1plus)", "c++: fatal error: Killed signal terminated program cc1plus"]
    cause: The compiler or linker ran out of memory, usually because too many jobs ran at once.
    fix: "Lower `--jobs N` (MAX_JOBS, `make -j`), raise `memory_per_job` in the `builds` entry, or give the engine more memory."
  - id: out-of-memory
    match: ['^(\w+\.)*_?(Array)?MemoryError\b', 'std::bad_alloc', '(?i)(cannot|can''t) allocate memory', 'Out of memory: Kill', '(Reason: +|: )OOMKilled|OOMKilled"?[:=] ?true', 'oom-kill', 'OutOfMemoryError']
    examples: ["MemoryError"]
    cause: The process ran out of memory.
    fix: "Give the engine or container more memory, or lower `--jobs N` or the batch size."
  - id: killed
    role: symptom
    match: ['(?i)(exit(ed)?|return(ed)?|non-zero)( with)?( exit)?[ _]?(code|status|value)?[:= (]*(137|-9)\b', '\] Error 137', '\[code=137\]', '^Killed$', '\d+ Killed( |$)', '(died with|by signal|signal:) <?(Signals\.)?(SIGKILL|9\b|[Kk]illed)']
    examples: ["The command '/bin/sh -c make' returned a non-zero code: 137", "did not complete successfully: exit code: 137", "Killed"]
    cause: The process was killed (SIGKILL, exit 137), nearly always because it ran out of memory.
    fix: "Lower `--jobs N`, raise `memory_per_job` in the `builds` entry, or give the engine more memory."
  - id: shared-memory
    match: ['insufficient shared memory|out of shared memory', 'unable to write to file </torch_']
    examples: ["ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm)."]
    cause: The container's /dev/shm, 64 MB by default, is full.
    fix: "Start the container with a larger `--shm-size`, or use fewer data loader workers."
  - id: disk-full
    match: ['(?i)no space left on device|disk quota exceeded', 'You don''t have enough free space', 'not enough space on the disk|设备上没有空间', '\[(Errno 28|WinError 112)\] .*\x{fffd}']
    examples: ["OSError: [Errno 28] No space left on device"]
    cause: The disk is full.
    fix: "Free space with `envgen cache prune` and `docker system prune`, or move the store with ENVGEN_CACHE_DIR."
  - id: illegal-instruction
    match: ['Illegal instruction|非法指令|Signals\.SIGILL', 'compiled to use \w+ instructions, but these aren''t available', '(exit code|non-zero code):? 132\b']
    examples: ["Illegal instruction (core dumped)"]
    cause: The binary uses instructions that this processor or emulator lacks. TensorFlow's wheels need AVX from 1.6.
    fix: "Use a machine with AVX, pin `pip: [tensorflow==1.5.0]`, or build on this machine with `--route source`."
  - id: wrong-architecture
    match: ['(?i)exec format error', 'wrong ELF class', 'no matching manifest for|no match for platform', 'file in wrong format', 'Could not open ''/lib64/ld-linux']
    examples: ["exec /bin/sh: exec format error"]
    cause: The program or image is for another processor architecture, or a script has no `#!` line.
    fix: "Use a `base` and files for this machine's architecture, or build on a machine of theirs."
  - id: old-seccomp
    match: ['pthread_create failed.*Operation not permitted', 'can''t start new thread', 'Problem executing scripts APT::Update::Post-Invoke', 'getaddrinfo\(\) thread failed to start']
    examples: ["RuntimeError: can't start new thread"]
    cause: Threads cannot be started. Docker before 20.10.10 blocks the clone3 call that glibc 2.34 and later use; a low process limit does the same.
    fix: Upgrade Docker, or raise the container's process limit.
  - id: open-files
    match: ['(?i)too many open files']
    examples: ["OSError: [Errno 24] Too many open files"]
    cause: The limit on open files was reached.
    fix: "Raise it (`ulimit -n`, or `--ulimit nofile=65536` for a container), or lower `--jobs N`."
