# shellcheck shell=bash
# Fetching from Debian's archive with an apt that has lists of its own, so the host may be any
# release and its own apt stays as it is. The caller sets `scratch` to an empty folder.
# shellcheck disable=SC2154

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Prints where this machine's apt gets a distribution (Debian, Ubuntu) from.
mirror_of() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' "Label: $1" 'Component: main' |
        sed -n '1 { s/^mirror+file://; p }' | while read -r mirror; do
        # Debian's cloud images name a file that lists the mirrors.
        if [ -f "${mirror%/}" ]; then grep -om1 '^[a-z]*://\S*' "${mirror%/}"; else echo "$mirror"; fi
    done
}

debian_mirror() {
    local mirror=${DEBIAN_MIRROR:-$(mirror_of Debian)}
    [ -n "$mirror" ] || die "apt knows no Debian mirror here: set DEBIAN_MIRROR to one"
    echo "$mirror"
}

# usage: own_apt apt-get|apt-cache ARGUMENT...
own_apt() {
    "$1" -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$scratch/lists" -o Dir::State::Status=/dev/null \
        -o Dir::Cache="$scratch" -o APT::Sandbox::User=root -o Acquire::Languages=none \
        -o APT::Architecture="$debian_arch" -o APT::Architectures="$debian_arch" \
        -o APT::Install-Recommends=0 -o Debug::NoLocking=1 -o Acquire::Check-Valid-Until=0 "${@:2}"
}

# usage: open_archive deb|deb-src ARCH SUITE...
open_archive() {
    local suite main security key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
    debian_arch=${2/x86_64/amd64}
    main=$(debian_mirror)
    security=$(mirror_of Debian-Security)
    mkdir -p "$scratch"/{lists,archives}/partial
    for suite in "${@:3}"; do
        case $suite in
        *-security) echo "$1 $key ${security:-${main%/}-security} $suite main" ;;
        *) echo "$1 $key $main $suite main" ;;
        esac
    done >"$scratch/sources.list"
    own_apt apt-get update -qq
}

# usage: unpack_packages FOLDER PACKAGE...    Also what they depend on; no script of theirs runs.
unpack_packages() {
    local package
    own_apt apt-get install -qq --yes --download-only "${@:2}"
    mkdir -p "$1"
    for package in "$scratch"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$1" \
            --exclude=./usr/share/{man,locale}
    done
}
