# shellcheck shell=bash
# The cache, and a scratch folder on the same file system that goes when the script ends.

umask 022
cache=${MLMON_VM_CACHE:-/var/cache/mlmon-vm}
mkdir -p "$cache"
scratch=$(mktemp -d "$cache/scratch-XXXXXX")
trap 'rm -rf --one-file-system "$scratch"' EXIT
# shellcheck disable=SC2034
arch=${ARCH:-x86_64}

# shellcheck source=packaging/debian-archive.sh
. "$(dirname "$0")/../../packaging/debian-archive.sh"
