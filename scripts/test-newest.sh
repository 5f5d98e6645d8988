#!/usr/bin/env bash
# Usage: scripts/test-newest.sh [MAKE ARGUMENT]...      (or: make test-newest)
# Runs `make test`, or the given goals, in a root of Debian sid, to meet the next releases of glibc,
# the compiler and the allocators before users do. It needs root, or sudo.
#
# The root is made once in NEWEST_ROOT, takes about 2 GB, and is upgraded before each run. It sees
# the checkout read-only, and has a build folder of its own. To be rid of it, delete it.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(realpath -m "${NEWEST_ROOT:-/var/cache/memsys-sid}")
[ "$(id -u)" = 0 ] || exec sudo "NEWEST_ROOT=$root" "ONLY=${ONLY:-}" scripts/test-newest.sh "$@"

if [ ! -e "$root/memsys-build" ]; then
    if [ -e "$root" ]; then
        echo "test-newest: $root is not a root that this script made. Delete it, or set NEWEST_ROOT." >&2
        exit 2
    fi
    echo "test-newest: making a root of Debian sid in $root" >&2
    new=$(mktemp -d "$root.XXXXXX")
    chmod 755 "$new"
    # The mounts of debootstrap end with its namespace, so a half-made root is safe to delete.
    if ! said=$(unshare --mount debootstrap --variant=minbase --include=make sid "$new" 2>&1); then
        rm -rf --one-file-system "$new"
        printf '%s\ntest-newest: debootstrap failed.\n' "$said" >&2
        exit 2
    fi
    mkdir "$new/memsys" "$new/memsys-build"
    mv "$new" "$root"
fi
cp /etc/resolv.conf /etc/hosts "$root/etc/"
mkdir -p build

# Some tests make user namespaces, which the kernel refuses under chroot but not under pivot_root.
enter() {
    local root=$1
    mount --bind "$root" "$root"
    mount --bind -o ro . "$root/memsys"
    mount --bind "$root/memsys-build" "$root/memsys/build"
    mount --rbind /dev "$root/dev"
    mount --rbind /sys "$root/sys"
    mount -t proc proc "$root/proc"
    cd "$root"
    pivot_root . mnt
    hash -r
    umount --lazy /mnt
    cd /memsys
    apt-get update -qq
    apt-get dist-upgrade -y -qq >/dev/null
    make "${@:2}"
}
unshare --mount --pid --fork --kill-child env -i HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
    PATH=/usr/sbin:/usr/bin:/sbin:/bin "ONLY=${ONLY:-}" \
    GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0='*' \
    bash -euc "$(declare -f enter); enter \"\$@\"; exit" enter "$root" "${@:-test}"
