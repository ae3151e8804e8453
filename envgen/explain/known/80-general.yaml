# Loose patterns, for the wordings that no rule above knows.
title: Other mismatches
rules:
  - id: driver-failure
    role: symptom
    match:
      - 'Failed to initialize NVML|nvidia-container-cli: .*error|failed call to cuInit|CUDA_ERROR_(UNKNOWN|NOT_INITIALIZED|STUB_LIBRARY)|CUDA unknown error|Unexpected error from cudaGetDeviceCount|CudaSupportError|system not yet initialized'
      - '(?i)CUDA (driver )?(library )?init(ialization)? (fail|error)|CUDA (runtime )?error:? \(?(initialization|unknown error|30\)|100\)|999\))'
    examples: ["Failed to initialize NVML: Unknown Error"]
    cause: The NVIDIA driver did not start. It is not loaded on the host, is too old for this CUDA, or is not passed into the container.
    fix: "Check that `nvidia-smi` works on the host (reboot after a driver upgrade), add `devices: [cuda]`, and run `envgen doctor PROFILE`."
  - id: driver-version
    role: symptom
    match:
      - '(?i)\b(nvidia|cuda|gpu|npu) driver\b.* (too old|mismatch|incompatible|not compatible|not supported|does not (match|support)|or (newer|later|higher))'
      - '(?i)(requires|minimum required|unsupported|outdated|incompatible) (an? |the )?(nvidia |cuda )?driver (version|release|\d)|Driver does not support the required'
    examples: ["ERROR: This container requires NVIDIA Driver Release 525 or later"]
    cause: The host's driver does not suit this version of the software.
    fix: "Upgrade the driver on the host, or pin a build for an older one. `envgen doctor PROFILE` compares them."
  - id: gpu-library-version
    role: symptom
    match:
      - '(?i)(^|[ :(])(?P<name>cuda|cudnn|cublas|cusparse|cusolver|nccl|nvcc|tensorrt|cann)( toolkit| runtime)? (version|v?\d|[>=]).* (mismatch|incompatible|not compatible|not supported|too (old|new)|is required|built (against|with)|does not match|must be|needed)'
      - '(?i)(outdated|unsupported|incompatible|mismatched|wrong|requires( at least)?|minimum required)( version of)? (?P<name>cuda|cudnn|cublas|cusparse|cusolver|nccl|nvcc|tensorrt|cann)( toolkit)? (version|installation|v?\d|[>=])'
      - '(?i)\b(?P<name>cuda|cudnn|nccl|tensorrt|cann) (library )?(version )?mismatch'
      - 'error: .*[''"](?P<name>CUDNN|cudnn|CUSPARSE|cusparse|CUBLAS|cublas|CUDA)\w+[''"] (was not declared|is undefined|undeclared|does not name)'
    examples: ["cuDNN version >3 is required.", "Outdated cuSPARSE installation found."]
    cause: The installed $name is not the version that this software needs, so parts of the CUDA or CANN stack do not match.
    fix: "Pin the version that it names in `conda` (under `toolchain`, for a build), or choose the release of the software that suits what you have."
  - id: compiler-version
    role: symptom
    match:
      - '(?i)(^|[ :(])(gcc|g\+\+|c\+\+|clang|msvc|compiler|visual studio)[: ]+(\(.*\) )?(version|v?\d|[>=]).* (incompatible|not compatible|not supported|unsupported|too (old|new)|is required|are required|must be|minimum is)'
      - '(?i)(unsupported|incompatible|outdated) (host )?(gcc|clang|compiler)\b|compiler.* (is too old|ABI-incompatible|not compatible with the compiler)|(gcc|compiler) version mismatch'
    examples: ["Makefile:51: *** ERROR: c++: Version minimum is 16.0.0.  Stop."]
    cause: The compiler is not a version that this software accepts.
    fix: "Pin the version that it names: `toolchain: {conda: [gxx_linux-64=VERSION]}`."
  - id: other-llvm-version
    role: symptom
    match:
      - '(?i)\bLLVM (version|v?\d|[>=]).* (mismatch|incompatible|not compatible|not supported|unsupported|too (old|new)|is required|must be)|(unsupported|incompatible|wrong|invalid) (version of )?LLVM|LLVM version mismatch'
      - 'Producer: ''LLVM.*Reader: ''LLVM|#error .*LLVM'
    examples: ["error: Unknown attribute kind (68) (Producer: 'LLVM14.0.0' Reader: 'LLVM 10.0.0')"]
    cause: The installed LLVM is not the version that this software or bitcode needs.
    fix: "Pin the version that it names: `toolchain: {conda: [llvmdev=VERSION]}`."
  - id: other-glibc-version
    role: symptom
    match: ['(?i)\bglibc\b.* (too old|is required|not supported|incompatible|or (newer|later|higher))|libc\.so\.6\(GLIBC_|FATAL: kernel too old', 'Error relocating .*symbol not found']
    examples: ["FATAL: kernel too old"]
    cause: The binary was built for another glibc than this system has (or for glibc on musl), or glibc for a newer kernel.
    fix: "Drop `base` (Debian 12 has glibc 2.36), or pin an older build of the package."
  - id: python-extension
    role: symptom
    match: ['dynamic module does not define|(?i:Python version mismatch)|bad magic number in']
    examples: ["ImportError: dynamic module does not define module export function (PyInit__caffe)"]
    cause: The extension module was built for another version of Python, or under another name.
    fix: "Set `python` to the version that it was built for, or rebuild it."
  - id: missing-by-name
    role: symptom
    lookup: package
    match:
      - '(?i)(error|exception|fatal).*(did not|could not|couldn''t|cannot|can''t|unable to|failed to) (find|locate) (the |a |any |required |usable )*[''"]?(?P<name>[\w+.-]*[\w+])[''"]? (header|librar|development|include|executable|binary|installation|package)'
      - '(?i)(error|exception|fatal).*[ :''"](?P<name>[\w+.-]*[\w+])[''"]? (development )?(headers?|library|libraries|executable|development files) (is |are |was |were )?(not found|missing|required|could not be found)'
      - '(Error|Exception|ERROR|error): (The )?[''"]?(?P<name>[\w+.-]*[\w+])[''"]? (package |module |library )?(is not installed|must be installed|is required (to|for|but)|was not found)'
    examples: ["ValueError: did not find HDF5 headers"]
    cause: $name is needed, and was not found.
    fix: "Add the package that has $name to `apt` or `pip` (under `toolchain`, if only a build needs it)."
