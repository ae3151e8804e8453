title: TVM and LLVM
rules:
  - id: tvm-target-disabled
    match: ['Target (?P<name>\w+) is not enabled', 'target\.build\.(?P<name>\w+) is not enabled', 'Device API (?P<name>\w+) is not enabled']
    examples: ["Check failed: bf != nullptr Target llvm is not enabled", "Check failed: (bf != nullptr) is false: target.build.llvm is not enabled"]
    cause: This libtvm was built without the $name back end, or an older libtvm is loaded in its place.
    fix: "Turn the back end on in the TVM entry of `builds` (for LLVM: USE_LLVM, or LLVM_CONFIG in the oldest releases) and build from a clean tree. The tvm-v0.x profiles build with LLVM."
  - id: submodules-missing
    match:
      - 'fatal error: ''?(?P<name>(dmlc|dlpack|ir|HalideIR|rang)/[\w/.]+)'
      - 'Could not find any of .* in (?P<name>\S*third_party\S*)'
      - '(?P<name>\S*(third.?party|3rdparty)\S*) does not contain a CMakeLists'
    examples: ["fatal error: dmlc/logging.h: No such file or directory", "fatal error: 'ir/Expr.h' file not found"]
    cause: $name belongs to a git submodule that was not checked out.
    fix: "Fetch the source with `git` and `submodules: true` in its `sources` entry; generated archives omit submodules. By hand: `git submodule update --init --recursive`."
  - id: dlpack-mismatch
    match: ['''(?P<name>kDL\w+|DLContext|DLDevice)'' (was not declared|does not name a type|has not been declared)', 'undeclared identifier ''(?P<name>kDL\w+)']
    examples: ["error: ‘kDLFloat’ was not declared in this scope"]
    cause: The dlpack submodule is at another commit than this tree expects, and lacks $name.
    fix: "Give `tag` and `submodules: true` in the `sources` entry. By hand, update the submodules after checking out the tag."
  - id: libtvm-missing
    match: ['RuntimeError: Cannot find (the files|libraries)']
    examples: ["RuntimeError: Cannot find the files."]
    cause: TVM's Python package cannot find libtvm.so, which was not built or is somewhere else.
    fix: "Finish the build and list the library under `keep`, then name its directory: `env: {TVM_LIBRARY_PATH: DIR}`."
  - id: topi-missing
    match: ['No module named ''?(?P<name>topi|nnvm)\b']
    examples: ["ModuleNotFoundError: No module named 'topi'"]
    cause: $name is a package of its own up to TVM v0.6, and is not on the path. Later releases have tvm.topi and tvm.relay instead.
    fix: "Up to v0.6, add `paths: {PYTHONPATH: [TVM_DIR/$name/python]}`. From v0.7, import `tvm.topi`."
  - id: topi-library
    match: ['cannot import name ''?bilinear_sample_nchw']
    examples: ["ImportError: cannot import name 'bilinear_sample_nchw'"]
    cause: The installed topi did not find libtvm_topi.so, which defines this name.
    fix: "Add TVM's build directory with `paths: {LD_LIBRARY_PATH: [DIR]}`, or use topi from the source tree through PYTHONPATH."
  - id: llvm-5-too-new
    match: ['no member named ''LessPreciseFPMADOption']
    examples: ["error: ‘class llvm::TargetOptions’ has no member named ‘LessPreciseFPMADOption’"]
    cause: This TVM of mid-2017 uses an option that LLVM 5 dropped.
    fix: "Build with LLVM 4.0: `toolchain: {conda: [llvmdev=4.0]}`."
  - id: llvm-10-too-new
    match: ['''(?P<name>(x86|amdgcn|nvvm|arm|aarch64)_\w+)'' is not a member of ''llvm::Intrinsic', 'no member named ''(?P<name>(x86|amdgcn|nvvm|arm|aarch64)_\w+)'' in namespace ''llvm::Intrinsic']
    examples: ["error: 'x86_avx512_mask_vcvtph2ps_512' is not a member of 'llvm::Intrinsic'", "error: ‘amdgcn_s_barrier’ is not a member of ‘llvm::Intrinsic’"]
    cause: LLVM 10 and later no longer declare the intrinsic $name where this code (TVM v0.6 or so) looks for it.
    fix: "Build with LLVM 9 or older: `toolchain: {conda: [llvmdev=8]}`."
  - id: llvm-6-too-old
    match: ['no matching function for call to ''tvm::codegen::CodeGenCPU::GetDebugType']
    examples: ["error: no matching function for call to 'tvm::codegen::CodeGenCPU::GetDebugType(tvm::Type)'"]
    cause: TVM of July 2022 does not compile against LLVM 5 or 6.
    fix: "Build with LLVM 7 or newer: `toolchain: {conda: [llvmdev=8]}`."
  - id: llvm-version
    match: ['(?i)(requires|only (officially )?supports) (?P<name>LLVM (version )?[>=]* ?\d[\w.+]*( or \d[\w.]*)?)', '(?i)(?P<name>LLVM) version .*(is not supported|is too old|or (newer|higher|later) is required)']
    examples: ["RuntimeError: Building llvmlite requires LLVM 10.0.x or 9.0.x, got '18.1.8'."]
    cause: The build needs $name, and found another version.
    fix: "Pin the version that it asks for, as in `toolchain: {conda: [llvmdev=VERSION]}`, and point LLVM_CONFIG at it in `toolchain.env`."
  - id: llvm-mismatch
    match:
      - 'error( C\d+)?: .*(\bllvm::|namespace ''llvm'')'
      - 'error: ''?llvm/(Support/(TargetRegistry|Host)|ADT/(Triple|Optional)|Transforms/IPO/PassManagerBuilder|Bitcode/ReaderWriter)\.h'
      - '(undefined reference to|undefined symbol:) ''?(llvm::|_ZN\w?4llvm|LLVM[A-Z])'
      - '(codegen_llvm|/llvm/[\w/]+)\.(cc|h|cpp):\d+:\d+: error: '
    examples: ["error: 'class llvm::IRBuilder<>' has no member named 'CreateLoad'"]
    cause: The code was written for another version of LLVM, whose C++ interface changes with every release.
    fix: "Pin an LLVM from the time of the source: `toolchain: {conda: [llvmdev=VERSION]}`. Each tvm-v0.x profile has one."
  - id: llvm-twice
    match: ['CommandLine Error: Option .* registered more than once', 'inconsistency in registered CommandLine options']
    examples: ["CommandLine Error: Option 'help-list' registered more than once!"]
    cause: Two copies of LLVM are loaded in one process.
    fix: "Link LLVM statically and hide its symbols (in TVM: USE_LLVM=\"llvm-config --link-static\" and HIDE_PRIVATE_SYMBOLS=ON)."
  - id: tvm-context
    match: ['module ''tvm'' has no attribute ''context''']
    examples: ["AttributeError: module 'tvm' has no attribute 'context'"]
    cause: TVM v0.8 renamed tvm.context.
    fix: "Call `tvm.device` or `tvm.cpu`, or use `extends: tvm-v0.7`."
  - id: tvm-create-schedule
    match: ['module ''tvm\.te'' has no attribute ''create_schedule''']
    examples: ["AttributeError: module 'tvm.te' has no attribute 'create_schedule'"]
    cause: TVM v0.20 dropped tensor-expression schedules.
    fix: "Use v0.19 or older (such as `extends: tvm-v0.9`), or move to `te.create_prim_func`."
