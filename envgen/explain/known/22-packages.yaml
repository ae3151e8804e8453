title: Images, apt, conda and pip
rules:
  - id: old-releases-too-soon
    match: ['old-releases\.ubuntu\.com/ubuntu/? (?P<name>trusty|xenial|bionic|focal|jammy|noble)\S* Release'' (does not have|no longer has)']
    examples: ["E: The repository 'http://old-releases.ubuntu.com/ubuntu bionic Release' does not have a Release file."]
    cause: Ubuntu $name has not moved to old-releases; it is still in the main archive.
    fix: "Point the apt sources of `base` back at archive.ubuntu.com, or drop `base`."
  - id: retired-distribution
    after: &network [centos-mirrors, dns, connection, proxy, certificate, certificate-expired, tls-handshake, credentials, server-error, rate-limit]
    match:
      - 'The repository ''(\S+ )?(?P<name>\S+) +Release'' (does not have|does no longer have|no longer has) a Release file'
      - 'Failed to fetch \S+/dists/(?P<name>[\w.-]+)/\S+ +404'
      - 'Failed to download metadata for repo ''(?P<name>(?i:appstream|baseos|extras|powertools))'
      - 'repomd\.xml from (?P<name>[^\s:]+): .*No more mirrors'
      - '/(?P<name>[^/\s]+/[^/\s]+/[^/\s]+)/repodata/repomd\.xml.* 404'
      - 'Cannot find a valid baseurl for repo: (?P<name>\S+)'
    examples: ["E: The repository 'http://mirror.example/debian stretch Release' does not have a Release file."]
    cause: The package repository no longer serves $name. That release has reached its end of life and been archived, or the repository never had it.
    fix: "Drop `base` to build on Debian 12, with old versions from `python` and `conda`. To keep it, point its sources at the distribution's archive (Debian's archive, Ubuntu's old-releases, CentOS's vault)."
  - id: release-file-dates
    match: ['Release file for \S+ is (expired|not valid yet)', 'changed its ''(Suite|Codename)'' value']
    examples: ["E: Release file for http://mirror.example/debian/dists/buster/InRelease is expired (invalid since 8d 7h)."]
    cause: The repository's index is out of date, because the release is retired, the mirror is stale or the clock is wrong.
    fix: "Check the clock. Then drop `base`, or give apt `-o Acquire::Check-Valid-Until=false --allow-releaseinfo-change`."
  - id: apt-key
    match: ['(NO_PUBKEY|EXPKEYSIG|KEYEXPIRED|Missing key) (?P<name>[0-9A-F]+)\b']
    examples: ["NO_PUBKEY 648ACFD622F3D138"]
    cause: apt cannot verify a repository, because its signing key ($name) is missing or has expired.
    fix: "Use a newer `base` or none, install the repository's current key in it, or remove that repository."
  - id: apt-unsigned
    role: symptom
    after: [apt-key, nvidia-key]
    match: ['The repository .* is (not|no longer) signed', 'At least one invalid signature', 'unauthenticated packages and -y']
    examples: ["E: The repository 'http://mirror.example/debian bookworm InRelease' is not signed."]
    cause: apt cannot verify a repository's signature. A key is missing, the disk is full, or Docker is too old for the image.
    fix: "Check the free space, then use a newer `base` or install the repository's key in it."
  - id: apt-signed-by
    match: ['Conflicting values set for option Signed-By']
    examples: ["E: Conflicting values set for option Signed-By regarding source https://mirror.example/cuda/"]
    cause: One repository is listed twice with different keys, as when cuda-keyring is installed beside an old cuda.list.
    fix: "Delete the old file from /etc/apt/sources.list.d in the `base` image."
  - id: apt-package
    after: [dns, connection, proxy, certificate, certificate-expired, retired-distribution, old-releases-too-soon, release-file-dates, apt-key, nvidia-key]
    match: ['Unable to locate package (?P<name>\S+)', 'Package ''?(?P<name>[^''\s]+)''? has no installation candidate', 'E: Version (?P<name>''[^'']+'' for ''[^'']+'') was not found', '无法定位软件包 (?P<name>\S+)']
    examples: ["E: Unable to locate package python3.7"]
    cause: apt has no package $name. The name or version belongs to another release, or the package lists were never fetched.
    fix: "List it under `apt` by its Debian 12 name, not in a `run` step. Old Pythons come from `python`, and old compilers and LLVM from `conda`."
  - id: apt-lists
    role: symptom
    after: [dns, connection, proxy, certificate, certificate-expired, tls-handshake, retired-distribution, checksum, server-error]
    match: ['E: (Some index files failed to download|Encountered a section with no Package|Problem with MergeList)']
    examples: ["E: Some index files failed to download. They have been ignored, or old ones used instead."]
    cause: apt could not fetch or read a repository's package list.
    fix: "Try again or use another mirror, and remove any repository of `base` that is gone."
  - id: apt-conflict
    match: ['packages have unmet dependencies|you have held broken packages|E: Unmet dependencies', 'trying to overwrite .* which is also in package']
    examples: ["E: Unable to correct problems, you have held broken packages."]
    cause: The apt packages that were asked for cannot be installed together.
    fix: "Remove version pins and packages of other releases from `apt`."
  - id: apt-stale
    match: ['Failed to fetch \S+/(?P<name>[^/\s]+\.deb) +404']
    examples: ["E: Failed to fetch http://mirror.example/debian/pool/main/c/curl/curl_7.88.1-10_amd64.deb  404  Not Found"]
    cause: The mirror no longer has $name. It was superseded, or the release is retired.
    fix: "Run `envgen lock PROFILE --upgrade`. In a Dockerfile, run `apt-get update` in the same step as the install."
  - id: conda-terms
    match: ['CondaToSNonInteractiveError|Terms of Service have not been accepted']
    examples: ["CondaToSNonInteractiveError: Terms of Service have not been accepted for the following channels."]
    cause: Anaconda's default channels have required acceptance of their terms since July 2025.
    fix: "List the packages under `conda`, which uses conda-forge only; or read the terms and run `conda tos accept` yourself."
  - id: conda-package
    after: *network
    match: ['PackagesNotFoundError|ResolvePackageNotFound|UnsatisfiableError|Could not solve for environment specs|Cannot solve the request because']
    examples: ["PackagesNotFoundError: The following packages are not available from current channels:"]
    role: symptom
    cause: The conda packages that were asked for do not exist for this platform, or conflict. The next lines name them.
    fix: "In `conda`, drop build strings and loosen the pins, or set `as_of` to a date when they fitted together."
  - id: conda-dependency
    match: ['nothing provides (requested )?(?P<name>[a-zA-Z]\S*( [\d<>=]\S*)?)', 'No candidates were found for (?P<name>\S+)']
    examples: ["nothing provides boost 1.78.0.* needed by oneclient-21.02.2-py39"]
    cause: No channel has $name for this platform.
    fix: "Correct or loosen the pin in `conda`, or take the package from `pip`."
  - id: conda-activate
    match: ['Run ''conda init'' before|not been properly configured to use ''conda activate']
    examples: ["CondaError: Run 'conda init' before 'conda activate'"]
    cause: "`conda activate` works only in a shell that has been set up for it."
    fix: "Drop it from `run`; what `python` and `conda` install is already on PATH."
  - id: protobuf-python
    match: ['protobuf requires Python ''>=3\.\d+'' but the running Python is']
    examples: ["protobuf requires Python '>=3.7' but the running Python is 3.6.9"]
    cause: An old pip chose a protobuf that is too new for this Python.
    fix: "For Python 3.6, add `pip: [pip==21.3.1, protobuf==3.19.6]`."
  - id: python-version
    match: ['requires a different Python: ', 'requires Python ''[^'']+'' but the running', 'Error: .*Python (version )?>= ?[\d.]+ (is )?required', 'Cannot install on Python version', 'Python version \S+ does not satisfy Python']
    examples: ["ERROR: Package 'numpy' requires a different Python: 3.6.9 not in '>=3.8'"]
    cause: This release of the package does not support this version of Python.
    fix: "Change `python`, pin another release in `pip`, or set `as_of` to resolve the packages of that Python's time."
  - id: wheel-platform
    match: ['is not a supported wheel on this platform', 'has no wheels with a matching|doesn''t have a source distribution or wheel for the current platform']
    examples: ["ERROR: torch-1.5.0-cp37-cp37m-linux_aarch64.whl is not a supported wheel on this platform."]
    cause: The wheel is for another version of Python or another processor.
    fix: "Set `python` to the version in the wheel's name (cp37 is 3.7), or build the wheel with the image's Python."
  - id: pip-package
    after: [dns, connection, proxy, certificate, certificate-expired, tls-handshake, credentials, server-error, rate-limit, download-cut, python-without-ssl]
    match: ['(satisf(ies|y) the requirement|No matching distribution found for|No distributions at all found for) (?P<name>\S+)', 'Because (?P<name>\S+) was not found in the package registry', 'Because there is no version of (?P<name>\S+)']
    examples: ["ERROR: Could not find a version that satisfies the requirement torch==1.5.0 (from versions: 2.0.0)"]
    cause: The index has no $name for this version of Python and this platform.
    fix: "Check the name in `pip`, and set `python` to a version that the release supports. Builds such as +cu101 need `pip_index`."
  - id: pip-conflict
    match: ['ResolutionImpossible|Double requirement given|have conflicting dependencies|No solution found when resolving|(VersionConflict|ContextualVersionConflict): ']
    examples: ["ERROR: Cannot install a==1 and b==2 because these package versions have conflicting dependencies."]
    role: symptom
    cause: The pip requirements contradict each other; the lines around this one say how.
    fix: "Loosen one of those pins in `pip` or `requirements`, or set `as_of` to a date when they fitted together."
  - id: pip-incompatible
    role: symptom
    match: ['(?P<owner>\S+ \S+) (requires|has requirement) (?P<name>[^\s]+?),? (.* )?but you(''ll)? have ']
    examples: ["tensorflow 2.4.0 requires numpy~=1.19.2, but you have numpy 1.21.0 which is incompatible."]
    cause: pip installed a version that does not satisfy $owner, which needs $name.
    fix: "List both under `pip`, so that they are resolved together."
  - id: externally-managed
    match: ['externally-managed-environment']
    examples: ["error: externally-managed-environment"]
    cause: Debian's own Python does not let pip install into it.
    fix: "Set `python` in the profile and list the packages under `pip`."
  - id: engine-unreachable
    match: ['(?i)(Cannot|failed to) connect to the Docker (daemon|API)|permission denied while trying to connect to the Docker|Error while fetching server API version']
    examples: ["Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?"]
    cause: The container engine is not running, or this user may not use it.
    fix: "Start it, join the docker group or set DOCKER_HOST; `envgen doctor` checks the result."
  - id: image-missing
    match: ['manifest for (?P<name>\S+) not found', 'pull access denied for (?P<name>[^\s,]+)', '(?P<name>[\w.-]+/[\w./-]+:[\w.-]+): not found']
    examples: ["manifest for ubuntu:17.99 not found: manifest unknown"]
    cause: The registry has no image $name, or shows it only after a login.
    fix: "Correct `base` or run `docker login`. With no `base`, no registry is needed."
  - id: needs-buildkit
    match: ['option requires BuildKit|Unknown flag: (mount|link|chmod)']
    examples: ["the --mount option requires BuildKit."]
    cause: The Dockerfile uses syntax that the classic builder lacks.
    fix: Build it with DOCKER_BUILDKIT=1.
  - id: copy-source
    match: ['(COPY|ADD) failed: ', 'failed to (compute cache key|calculate checksum).*(not found|no such file)']
    examples: ["COPY failed: file not found in build context or excluded by .dockerignore"]
    cause: A file to be copied is not in the build context.
    fix: "Correct the `from` path in `copy`, which is relative to the profile."
  - id: url-gone
    role: symptom
    after: [retired-distribution, old-releases-too-soon, apt-stale]
    match: ['(?i)\b(404|410):? +(Client Error: )?(Not Found|Gone)|returned error: 404|HTTPS? error 404|HTTP 404']
    examples: ["curl: (22) The requested URL returned error: 404"]
    cause: The server has nothing at that URL (404). Old releases are often moved or deleted.
    fix: "Find where the file lives now, and give that URL in `sources`."
