title: HDF5
rules:
  - id: hdf5-for-h5py
    match: ['error: libhdf5\.so: cannot open shared', 'Unable to load dependency HDF5']
    examples: ["error: libhdf5.so: cannot open shared object file: No such file or directory", "Unable to load dependency HDF5, make sure HDF5 is installed properly"]
    cause: h5py is being compiled, and cannot find libhdf5.so.
    fix: "Add `toolchain: {apt: [libhdf5-dev, pkg-config]}`. For an HDF5 of your own, set HDF5_DIR in `toolchain.env` and add `paths: {LD_LIBRARY_PATH: [HDF5_DIR/lib]}`."
  - id: hdf5-versions
    match: ['Headers are (?P<built>[\d.]+), library is (?P<loaded>[\d.]*\d)', 'h5py is running against HDF5 (?P<loaded>[\d.]+) when it was built against (?P<built>[\d.]*\d)']
    examples: ["Headers are 1.10.6, library is 1.10.7"]
    cause: The program was compiled against HDF5 $built, but loads HDF5 $loaded.
    fix: "Put HDF5 $built first in `paths: {LD_LIBRARY_PATH: [DIR]}`, or rebuild against $loaded. Do not turn the version check off."
  - id: hdf5-mismatch
    match: ['HDF5 library version mismatched error']
    examples: ["Warning! ***HDF5 library version mismatched error***"]
    after: [hdf5-versions]
    cause: The program was compiled against one version of HDF5, but loads another.
    fix: "Put the right HDF5 first in `paths: {LD_LIBRARY_PATH: [DIR]}`, or rebuild the program. Do not turn the version check off."
  - id: hdf5-deflate
    match: ['required filter ''?deflate''? is not registered']
    examples: ["required filter 'deflate' is not registered"]
    cause: This HDF5 was built without zlib, so it cannot read compressed data.
    fix: "Add `toolchain: {apt: [zlib1g-dev]}` and build HDF5 again."
  - id: hdf5-locking
    match: ['(?i)unable to (synchronously )?lock (the )?file, errno', 'file locking disabled on this file system']
    examples: ["OSError: Unable to open file (unable to lock file, errno = 37, error message = 'No locks available')"]
    cause: HDF5 could not lock the file. The file system has no locks, or (errno 11) another process has the file open.
    fix: "If no other process is writing it, add `env: {HDF5_USE_FILE_LOCKING: \"FALSE\"}`."
  - id: hdf5-for-dump
    match: ['Please make sure hdf5 lib was installed correctly']
    examples: [Please make sure hdf5 lib was installed correctly]
    cause: USE_DUMP=1 needs HDF5 with its C++ library, and CMake found none.
    fix: "Add hdf5 to `extends`. By hand: configure HDF5 with `--enable-cxx`, and add it to PATH, CPATH, LIBRARY_PATH and LD_LIBRARY_PATH under `paths`."
