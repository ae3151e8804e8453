# shellcheck shell=sh
# Each step of the Dockerfile that downloads reads this first. Whatever it writes is gone when the step ends.
scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'rm -rf "$scratch"' EXIT

# Trust EXTRA_CA for this step alone.
{ cat /etc/ssl/certs/ca-certificates.crt 2> /dev/null || true; printf '%s\n' "${EXTRA_CA:-}"; } > "$scratch/ca.pem"
export DEBIAN_FRONTEND=noninteractive APT_CONFIG="$scratch/apt.conf" PIP_DISABLE_PIP_VERSION_CHECK=1
echo 'Acquire::Retries "3"; APT::Sandbox::User "root";' > "$APT_CONFIG"
if [ -n "${EXTRA_CA:-}" ]; then
    export PIP_CERT="$scratch/ca.pem" GIT_SSL_CAINFO="$scratch/ca.pem" MAMBA_SSL_VERIFY="$scratch/ca.pem"
    echo "Acquire::https::CaInfo \"$scratch/ca.pem\";" >> "$APT_CONFIG"
fi

# Take Debian packages from the mirrors named, and leave the image's own sources as they are for later use.
if [ -n "${DEBIAN_MIRROR:-}" ]; then
    printf 'deb [check-valid-until=no] %s %s main\n' "$DEBIAN_MIRROR" bookworm "$DEBIAN_MIRROR" bookworm-updates \
        "${DEBIAN_SECURITY_MIRROR:?}" bookworm-security > "$scratch/sources.list"
    mkdir "$scratch/none"
    echo "Dir::Etc::SourceList \"$scratch/sources.list\"; Dir::Etc::SourceParts \"$scratch/none\";" >> "$APT_CONFIG"
fi

# require_at_least PACKAGE VERSION: the Debian package is installed at that version or a later one.
require_at_least() {
    # shellcheck disable=SC2016
    installed=$(dpkg-query --show --showformat '${Version}\n' "$1" | head -n 1)
    if dpkg --compare-versions "$installed" ge "$2"; then return 0; fi
    echo "the profile asks for $1 $2 or later, and apt gave ${installed:-no such package}" >&2
    return 1
}

# download FILE SHA256 URL...: from the first URL that has it. An empty SHA256 is not checked.
download() {
    file=$1 sha256=$2
    shift 2
    mkdir -p "$(dirname "$file")"
    for url; do
        if /usr/lib/apt/apt-helper -qq download-file "$url" "$file" ${sha256:+"SHA256:$sha256"}; then return 0; fi
    done
    return 1
}

# download_to PLACE NAME SHA256 URL: as COPY would place a file of that name.
download_to() {
    place=$1
    if [ -d "$1" ] || [ "${1%/}" != "$1" ]; then place=${1%/}/$2; fi
    download "$scratch/download" "$3" "$4" && install -D -m 644 -T "$scratch/download" "$place" && rm "$scratch/download"
}

# begin_model COMMIT FILE...: the directory of models, and the files that name one's commit.
begin_model() {
    commit=$1
    shift
    install -d -m 777 /opt/models || return
    for file; do
        mkdir -p "${file%/*}" && printf %s "$commit" > "$file" || return
    done
}

# download_model ADDRESS DIRECTORY [SHA256 PATH URL_PATH]...: files from under that address on the hub.
download_model() {
    address=$1 snapshot=$2
    shift 2
    while [ $# -gt 0 ]; do
        download_to "$snapshot/$2" "" "$1" "${HF_ENDPOINT%/}/$address/$3" || return
        shift 3
    done
}

# download_with_referer REFERER FILE SHA256 URL...: the same with curl, since apt cannot send that header.
download_with_referer() {
    referer=$1 target=$2 wanted=$3
    shift 3
    for url; do
        curl --fail --silent --show-error --location --globoff --retry 3 --cacert "$scratch/ca.pem" \
            --referer "$referer" --create-dirs --output "$target" --url "$url" || continue
        if [ -z "$wanted" ] || check_hash "$wanted" "$target"; then return 0; fi
    done
    return 1
}

# check_hash SHA256 FILE...: each of the files has that hash.
check_hash() {
    sha256=$1
    shift
    for file; do
        printf '%s  %s\n' "$sha256" "$file" | sha256sum --check --strict || return
    done
}

# unpack ARCHIVE DIRECTORY: without the single top directory that most archives have.
unpack() {
    tree=$(mktemp -d -p "$scratch")
    case $1 in
        *.zip) unzip -q "$1" -d "$tree" ;;
        *) tar --extract --no-same-owner --file "$1" --directory "$tree" ;;
    esac || return
    top="$tree/$(ls -A "$tree")"
    if [ -d "$top" ]; then tree=$top; fi
    mkdir -p "$2" && cp -a "$tree/." "$2"
}

# clone DIRECTORY REVISION submodules|alone URL...: the files of one revision, from the first URL that has it.
clone() {
    directory=$1 revision=$2 extent=$3
    shift 3
    for url; do
        tree=$(mktemp -d -p "$scratch")
        git -C "$tree" init --quiet && git -C "$tree" remote add origin "$url"
        if git -C "$tree" fetch --depth=1 origin "$revision"; then
            git -C "$tree" checkout --quiet FETCH_HEAD
        else
            git -C "$tree" fetch --tags origin && git -C "$tree" checkout --quiet "$revision"
        fi || continue
        if [ "$extent" = submodules ]; then git -C "$tree" submodule update --init --recursive || continue; fi
        find "$tree" -name .git -prune -exec rm -rf {} +
        mkdir -p "$directory" && chmod 755 "$tree" && cp -a "$tree/." "$directory"
        return
    done
    return 1
}

# get_micromamba FILE#SHA256: the installer, for this step alone.
get_micromamba() {
    export MAMBA_ROOT_PREFIX="$scratch/mamba" XDG_CACHE_HOME="$scratch/cache" HOME="$scratch" PATH="$scratch/bin:$PATH"
    download "$scratch/micromamba.tar.bz2" "${1#*#}" "$CONDA_MIRROR/${1%#*}" &&
        tar --extract --file "$scratch/micromamba.tar.bz2" --directory "$scratch" bin/micromamba &&
        mkdir -p /opt/conda/conda-meta
}

# conda_install [CHANNEL::]FILE#SHA256...: exactly these packages, with no solver. CHANNEL is a URL.
conda_install() {
    echo @EXPLICIT > "$scratch/explicit.txt"
    for package; do
        channel=$CONDA_MIRROR
        case $package in *::*) channel=${package%::*} package=${package##*::} ;; esac
        case $channel in
            file://*)
                install -D "${channel#file://}/${package%#*}" "$scratch/${package%#*}" &&
                    check_hash "${package#*#}" "$scratch/${package%#*}"
                ;;
            *) download "$scratch/${package%#*}" "${package#*#}" "$channel/${package%#*}" ;;
        esac || return
        echo "file://$scratch/${package%#*}" >> "$scratch/explicit.txt"
    done
    set -- install --yes --quiet --offline --always-copy --prefix /opt/conda --file
    micromamba "$@" "$scratch/explicit.txt" --download-only &&
        in_link_order < "$scratch/explicit.txt" > "$scratch/ordered.txt" &&
        micromamba "$@" "$scratch/ordered.txt"
}

# in_link_order: a list of unpacked packages, each after those that it needs. micromamba links them as they are listed,
# and runs each one's post-link script at once.
in_link_order() {
    echo @EXPLICIT
    find "$MAMBA_ROOT_PREFIX/pkgs" -path '*/info/index.json' > "$scratch/indexes.txt"
    grep -v '^@' | while read -r url; do
        stem=$(basename "${url%.conda}" .tar.bz2)
        echo "$url ${stem%-*-*}"
        for needed in $(needs_in "$(grep -F -m 1 "/$stem/info/" "$scratch/indexes.txt")"); do echo "$needed $url"; done
    done | tsort 2> /dev/null | grep '^file://'  # tsort breaks a cycle, and complains of it
}

# needs_in INDEX.json: the names of the packages that it depends on.
needs_in() {
    tr -d '\n' < "$1" | grep -o '"depends": *\[[^]]*' | grep -o '[[,] *"[[:alnum:]_.-]*' | cut -d '"' -f 2
}

# link_python: the interpreter under its full version, and site-packages under a name without one.
link_python() {
    version=$(/opt/conda/bin/python -c 'import platform; print(platform.python_version())') &&
        packages=$(/opt/conda/bin/python -c 'import sysconfig; print(sysconfig.get_paths()["purelib"])') &&
        ln -s python "/opt/conda/bin/python$version" || return
    if [ ! -e /opt/conda/site-packages ]; then
        ln -s "$(realpath --relative-to=/opt/conda "$packages")" /opt/conda/site-packages || return
    fi
    # Python has gcc use this linker, and one before 2.38 cannot read today's C library.
    linker=/opt/conda/compiler_compat/ld
    if [ -e "$linker" ] && ! "$linker" --version 2> /dev/null | head -n 1 | grep -Eq ' (2\.(3[89]|[4-9][0-9])|[3-9]\.)'; then
        rm -f "$linker"
    fi
}
