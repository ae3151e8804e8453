title: Compilers, linkers and build systems
rules:
  - id: glibc
    match:
      - 'version ''?(?P<name>GLIBC_[\w.]+)''? not (found|defined)'
      - 'undefined reference to ''\w+@+(?P<name>GLIBC_[\w.]+)'
      - '(?i)(requires|needs) (?P<name>GLIBC ?[>=]* ?2\.\d+)'
      - '(?i)(?P<name>GLIBC[_ ]2\.\d+)''? (is )?(not found|required)'
      - '(?P<name>__glibc ?>= ?[\d.]*\d).*(needed by|which is missing)'
    examples: ["/lib/x86_64-linux-gnu/libc.so.6: version `GLIBC_2.28' not found (required by python)", "Installer requires GLIBC >=2.28, but system has 2.27."]
    cause: The binary needs $name, and the system's glibc is older.
    fix: "Drop `base` (Debian 12 has glibc 2.36) or choose a newer one; or pin an older build of the package. glibc cannot be upgraded by itself."
  - id: libstdcxx
    match: ['version ''?(?P<name>(GLIBCXX|CXXABI|GCC|GOMP)_[\d.]+)''? not (found|defined)', 'undefined reference to .*@+(?P<name>(GLIBCXX|CXXABI)_[\d.]+)']
    examples: ["ImportError: libstdc++.so.6: version `GLIBCXX_3.4.29' not found"]
    cause: The binary needs $name, from a newer gcc than the libstdc++ or libgcc that is loaded.
    fix: "Add `conda: [libstdcxx-ng, libgcc-ng]` in a recent version and put it first in `paths: {LD_LIBRARY_PATH: [DIR]}`, or build with an older compiler in `toolchain`."
  - id: symbol-version
    match: ['version ''?(?P<name>[\w.]+)''? not (found \(required by|defined in file)']
    examples: ["libssl.so.1.1: version `OPENSSL_1_1_1' not found (required by curl)"]
    cause: The library that was loaded lacks the version $name, so it is not the one that the program was built with.
    fix: "Keep one copy of it across `apt`, `conda` and `pip`, or put the right one first in `paths: {LD_LIBRARY_PATH: [DIR]}`."
  - id: executable-stack
    match: ['(?P<name>[^\s:]+): cannot enable executable stack']
    examples: ["ImportError: libtorch_cpu.so: cannot enable executable stack as shared object requires: Invalid argument"]
    cause: $name asks for an executable stack, which glibc 2.41 and later refuse.
    fix: "Drop `base` (Debian 12 has glibc 2.36), or run `patchelf --clear-execstack` on it."
  - id: cxx-abi
    role: symptom
    after: [indirect-library]
    match: ['undefined (reference to|symbol:) .*(__cxx11|abi:cxx11|B5cxx11)']
    examples: ["undefined reference to `Open(std::__cxx11::basic_string<char>)'"]
    cause: A C++ symbol is missing. Its library is not linked, or was built with the other std::string ABI, as old wheels are.
    fix: "Compile everything with one setting; for old wheels, `toolchain: {env: {CXXFLAGS: -D_GLIBCXX_USE_CXX11_ABI=0}}`."
  - id: undefined-symbol
    match: ['(undefined symbol|Symbol not found): (?P<name>[\w:.]*\w)', 'symbol (?P<name>\w+),? version \S+ not defined in file']
    examples: ["ImportError: _ext.so: undefined symbol: H5Pset_fapl_ros3"]
    cause: No loaded library defines $name. A library is of another version than the one that this code was built against.
    fix: "Pin both to matching versions or rebuild, and check `paths` for a second copy of the library."
  - id: undefined-reference
    role: symptom
    after: [indirect-library]
    match: ['undefined reference to (symbol )?''(?P<name>[^'']+)', '对''(?P<name>[^'']+)''未定义的引用', 'error LNK20(01|19): (unresolved external symbol|[[:^ascii:]]+) "?(?P<name>[^"\s[:^ascii:]]+)']
    examples: ["main.c:(.text+0x5): undefined reference to `deflate'"]
    cause: The linker found no definition of $name. Its library is not on the link line, comes too early, or is of another version.
    fix: "Add the library to `toolchain`, and its `-l` flag after the objects in the `builds` step."
  - id: library-not-linked
    role: symptom
    match: ['(?P<name>[^\s/]+): error adding symbols: DSO missing']
    examples: ["/usr/lib/libgflags.so.2: error adding symbols: DSO missing from command line"]
    cause: The program uses $name, which is not on its link line.
    fix: "Add its `-l` flag after the objects in the `builds` step, or set LDFLAGS to `-Wl,--copy-dt-needed-entries` in `toolchain.env`."
  - id: gcc-10-common
    match: ['multiple definition of ''(?P<name>[^'']+)']
    examples: ["ld: b.o:(.bss+0x0): multiple definition of `counter'; a.o:(.bss+0x0): first defined here"]
    cause: $name is defined twice. Old C code often relies on gcc merging such variables, which stopped in gcc 10.
    fix: "Add `toolchain: {env: {CFLAGS: -fcommon}}`."
  - id: position-independent
    match: ['recompile with -fPI[CE]']
    examples: ["relocation R_X86_64_32 against `.rodata' can not be used when making a shared object; recompile with -fPIC"]
    cause: Code that is not position-independent is being linked into a shared library or executable that must be.
    fix: "Rebuild it with `toolchain: {env: {CFLAGS: -fPIC, CXXFLAGS: -fPIC}}`."
  - id: warnings-as-errors
    match: ['error: .*\[-Werror[=,](-W)?(?P<name>[\w+-]+)', 'error: .*\[-W(?P<name>implicit-[\w-]+|incompatible-[\w-]+|int-conversion)\]']
    examples: ["a.c:3:7: error: unused variable 'n' [-Werror=unused-variable]"]
    cause: The warning $name is treated as an error. Newer compilers warn about more than the code's authors saw.
    fix: "Add `-Wno-error=$name` to CFLAGS and CXXFLAGS in `toolchain.env`, or use an older compiler: `toolchain: {conda: [gxx_linux-64=7]}`."
  - id: compiler-flag
    match: ['(unrecognized command.line option|error: unknown argument:|error: unsupported option) [''"](?P<name>[^''"]+)', 'bad value \(?''?(?P<name>[\w.+-]+)''?\)? for ''?-m']
    examples: ["g++: error: unrecognized command line option '-std=c++17'"]
    cause: The compiler does not know $name. It is too old, or for another processor.
    fix: "Put a newer compiler in `toolchain` (`apt: [g++]` is gcc 12), or drop the flag."
  - id: compiler-too-new
    match:
      - '''(numeric_limits|function|runtime_error|unique_ptr|shared_ptr|uint\d+_t)'' (is not a member of ''std''|in namespace ''std'' does not name)'
      - '''u?int(\d+|ptr)_t'' (does not name a type|was not declared|has not been declared)'
      - 'ISO C\+\+(17|1z) does not allow|reference to ''byte'' is ambiguous|ambiguating new declaration of .*gettid|static declaration of ''gettid''|parameter packs not expanded with'
      - 'error: .*(SIGSTKSZ|sigStackSize|''altStackMem'')|fatal error: ''?(sys/sysctl|xlocale|sys/ustat)\.h|''_Float(32|64|128)x?'' |identifier "_Float\d+x?" is undefined'
    examples: ["error: 'numeric_limits' is not a member of 'std'"]
    cause: The code is older than this compiler and its C library, which are stricter and include less by default.
    fix: "Use a compiler of the code's time: `toolchain: {conda: [gxx_linux-64=7]}`."
  - id: compiler-too-old
    match:
      - '(?i)(requires|need) (at least )?(gcc|g\+\+|clang) (version )?(>= ?)?\d|(gcc|g\+\+|compiler) (version )?\S* ?(is too old|or (later|newer|higher) is required)|version must be at least \d|too old version of GCC'
      - 'error: .*(only (allowed|available) (in|with) (C99|-std=)|''nullptr'' was not declared|''constexpr'' does not name)'
      - '(?i)#error .*C\+\+ ?(11|14|17|20|2011)|compiler (does not|doesn''t|must) support C\+\+|requires the language dialect'
      - '''(optional|variant|string_view|filesystem|make_unique|enable_if_t|is_same_v)'' (is not a member of ''std''|in namespace ''std'' does not name)|fatal error: ''?(filesystem|optional|variant|string_view|charconv|span)['':]'
    examples: ["error: #error C++17 or later compatible compiler is required to use PyTorch."]
    cause: The code needs a newer compiler, or a newer C++ standard than the one selected.
    fix: "Add `toolchain: {apt: [g++]}` (gcc 12), and the `-std=` flag that it asks for to CXXFLAGS in `toolchain.env`."
  - id: old-binutils
    match: ['unable to initialize decompress status|unknown type \[0x13\] section|unrecognized relocation \(0x|Error: no such instruction|generated with LTO version']
    examples: ["ld: libc.so.6: unknown type [0x13] section `.relr.dyn'"]
    cause: The assembler or linker is older than the compiler or libraries that it is used with.
    fix: "Take the whole compiler from one place in `toolchain`: `apt: [build-essential]` or `conda: [gxx_linux-64]`."
  - id: compiler-crash
    match: ['internal compiler error', 'error C1001\b', 'PLEASE submit a bug report to \S*llvm|clang frontend command failed']
    examples: ["internal compiler error: Segmentation fault"]
    cause: The compiler crashed, from a bug of its own or for want of memory.
    fix: "Lower `--jobs N`; if it crashes at the same place again, put another version in `toolchain`."
  - id: no-compiler
    role: symptom
    match: ['compiler identification is unknown|No CMAKE_(C|CXX)_COMPILER could be found|CMAKE_(C|CXX)_COMPILER not set|no acceptable C compiler|compiler cannot create executables|is not able to compile a simple test|Unknown compiler\(s\)|C\+\+ preprocessor \S+ fails sanity check|Could not find compiler set in environment|is not a full path (and was not found|to an existing compiler)']
    examples: ["No CMAKE_CXX_COMPILER could be found."]
    cause: There is no working C or C++ compiler.
    fix: "Add `toolchain: {apt: [build-essential]}`, and check any CC, CXX and CFLAGS in `env`."
  - id: no-fortran
    match: ['No CMAKE_Fortran_COMPILER could be found|(?i:no fortran compiler found)']
    examples: ["No CMAKE_Fortran_COMPILER could be found."]
    cause: There is no Fortran compiler.
    fix: "Add `toolchain: {apt: [gfortran]}`."
  - id: no-rust
    match: ['(?i)can''t find Rust compiler|package requires Rust|Cargo, the Rust package manager, is not installed|No module named ''setuptools_rust''']
    examples: ["error: can't find Rust compiler"]
    cause: The package has no wheel for this Python, and building it needs Rust.
    fix: "Pin a release that has a wheel, or add `toolchain: {conda: [rust], pip: [setuptools-rust]}`."
  - id: cmake-4
    match: ['Compatibility with CMake < 3\.5 has been removed', 'Policy CMP\d+ may not be set to OLD']
    examples: ["Compatibility with CMake < 3.5 has been removed from CMake."]
    cause: CMake 4 refuses projects written for CMake older than 3.5.
    fix: "Add `toolchain: {pip: [cmake<4]}`, or `toolchain: {env: {CMAKE_POLICY_VERSION_MINIMUM: \"3.5\"}}`."
  - id: cmake-too-old
    match: ['CMake (?P<name>\d[\d.]*\d)(\.\.\.[\d.]+)? or higher is required', '(?i)(requires?|need) cmake (version )?(>= ?)?(?P<name>\d[\d.]*\d)']
    examples: ["CMake 3.18 or higher is required.  You are running version 3.10.2"]
    cause: The project needs CMake $name or newer.
    fix: "Add `toolchain: {pip: [cmake>=$name]}`."
  - id: bazel-version
    match: ['Please (down|up)grade your bazel installation|Current Bazel version is \S+ expected|requires Bazel \d']
    examples: ["Please downgrade your bazel installation to version 0.26.1 or lower to build TensorFlow!"]
    cause: These sources build only with another version of Bazel.
    fix: "Pin the version that it names: `toolchain: {conda: [bazel=VERSION]}`."
  - id: cmake-generator
    match: ['unable to find a build program corresponding to']
    examples: ['CMake Error: CMake was unable to find a build program corresponding to "Ninja".']
    cause: CMake has no make or ninja to drive.
    fix: "Add `toolchain: {apt: [make, ninja-build]}`."
  - id: incomplete-sources
    role: symptom
    match: ['No rule to make target|No targets specified and no makefile found|does not (appear to )?contain (a )?CMakeLists\.txt|which is not an existing directory|Cannot find source file|missing and no known rule to make it']
    examples: ["make: *** No targets specified and no makefile found.  Stop."]
    cause: A file that the build expects is absent. The step runs in the wrong directory, configuration failed, or submodules are missing.
    fix: "Check the directory and order of `steps`, and set `submodules: true` in the `sources` entry."
  - id: patch
    match: ['Hunk #\d+ FAILED|patch does not apply|can''t find file to patch']
    examples: ["Hunk #1 FAILED at 12."]
    cause: A patch does not fit these sources.
    fix: "Set `tag` in `sources` to the version that the patch was made for, and check its line ends."
