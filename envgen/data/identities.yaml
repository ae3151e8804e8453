# The names under which advisories know conda's packages, for SBOMs. These lists are model-written.

# The Python distribution in a package, where the lock does not say and conda_to_pypi in packages.yaml has no row.
# Empty for a package that is built for one Python and holds no distribution.
pypi:
  brotli-python: brotli
  dask-core: dask
  libopencv: ""
  libxml2: ""
  opencv: opencv-python
  py-xgboost: xgboost
  pyarrow-core: pyarrow
  pyqt: pyqt5
  python_abi: ""
  python-blosc: blosc
  python-build: build
  python-duckdb: duckdb
  python-fastjsonschema: fastjsonschema
  python-flatbuffers: flatbuffers
  python-lmdb: lmdb
  python-xxhash: xxhash
  pytorch-cpu: torch
  pytorch-gpu: torch
  ray-core: ray
  seaborn-base: seaborn

# VENDOR:PRODUCT in the National Vulnerability Database, and the packages that hold it. Any other package that is not
# Python's is taken for a product of its own name, from any vendor.
cpe:
  aomedia:aomedia: [aom]
  apache:arrow: [libarrow, arrow-cpp]
  apache:thrift: [libthrift, thrift-cpp]
  bzip:bzip2: [bzip2]
  c-ares:c-ares: [c-ares]
  c-ares_project:c-ares: [c-ares]
  cairographics:cairo: [cairo]
  facebook:zstandard: [zstd]
  ffmpeg:ffmpeg: [ffmpeg]
  freedesktop:dbus: [dbus]
  freedesktop:poppler: [poppler]
  freetype:freetype: [freetype, libfreetype, libfreetype6]
  giflib_project:giflib: [giflib]
  git-scm:git: [git]
  gnome:glib: [glib, libglib]
  gnu:binutils: [binutils, binutils_impl_linux-64, binutils_impl_linux-aarch64, ld_impl_linux-64, ld_impl_linux-aarch64]
  gnu:gcc: [gcc, gcc_impl_linux-64, gcc_impl_linux-aarch64, libgcc, libgcc-ng, libgomp, libstdcxx, libstdcxx-ng]
  gnu:gettext: [gettext]
  gnu:gnutls: [gnutls]
  gnu:make: [make]
  gnu:ncurses: [ncurses]
  gnu:readline: [readline]
  gnu:tar: [tar]
  gnu:wget: [wget]
  gmplib:gmp: [gmp]
  golang:go: [go]
  google:brotli: [brotli, brotli-bin, libbrotlicommon, libbrotlidec, libbrotlienc]
  google:protobuf: [libprotobuf]
  google:protobuf-cpp: [libprotobuf]
  google:snappy: [snappy]
  grpc:grpc: [libgrpc, grpc-cpp]
  harfbuzz_project:harfbuzz: [harfbuzz]
  haxx:curl: [curl, libcurl]
  haxx:libcurl: [curl, libcurl]
  hdfgroup:hdf5: [hdf5]
  ijg:libjpeg: [jpeg]
  imagemagick:imagemagick: [imagemagick]
  invisible-island:ncurses: [ncurses]
  kernel:util-linux: [util-linux, libuuid]
  libarchive:libarchive: [libarchive]
  libexpat_project:libexpat: [expat, libexpat]
  libffi_project:libffi: [libffi]
  libjpeg-turbo:libjpeg-turbo: [libjpeg-turbo]
  libpng:libpng: [libpng]
  libssh2:libssh2: [libssh2]
  libtiff:libtiff: [libtiff]
  libuv:libuv: [libuv]
  littlecms:little_cms_color_engine: [lcms2]
  llvm:llvm: [llvm, llvmdev, llvm-tools]
  lz4_project:lz4: [lz4-c]
  mit:kerberos_5: [krb5]
  nghttp2:nghttp2: [libnghttp2]
  nodejs:node.js: [nodejs]
  nvidia:cuda_toolkit: [cudatoolkit, cuda-toolkit, cuda-version]
  openbsd:openssh: [openssh]
  openblas_project:openblas: [openblas, libopenblas]
  opencv:opencv: [libopencv]
  openssl:openssl: [openssl]
  oracle:openjdk: [openjdk]
  osgeo:gdal: [libgdal, libgdal-core]
  pcre:pcre: [pcre]
  pcre:pcre2: [pcre2]
  perl:perl: [perl]
  pixman:pixman: [pixman]
  postgresql:postgresql: [postgresql, libpq]
  python:python: [python, libpython]
  pyyaml:libyaml: [yaml]
  qt:qt: [qt, qt-main, qt6-main]
  redis:redis: [redis-server]
  sqlite:sqlite: [sqlite, libsqlite]
  tcl:tcl: [tk]
  tukaani:xz: [xz, xz-tools, liblzma]
  uclouvain:openjpeg: [openjpeg]
  unicode:international_components_for_unicode: [icu]
  webmproject:libvpx: [libvpx]
  webmproject:libwebp: [libwebp, libwebp-base]
  x.org:libx11: [xorg-libx11]
  xmlsoft:libxml2: [libxml2, libxml2-16]
  xmlsoft:libxslt: [libxslt]
  zeromq:libzmq: [zeromq]
  zlib:zlib: [zlib, libzlib]

# Packages that hold no code. In a name, * stands for any text.
no_cpe: ["_*", "*_abi", "*-meta", "font-*", "fonts-*", ca-certificates, cpython, python-gil, tzdata]
