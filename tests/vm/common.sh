# shellcheck shell=bash
# The cache, and a scratch folder on the same file system that goes when the script ends.

umask 022
cache=${MLMON_VM_CACHE:-/var/cache/mlmon-vm}
mkdir -p "$cache"
scratch=$(mktemp -d "$cache/scratch-XXXXXX")
trap 'rm -rf --one-file-system "$scratch"' EXIT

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
