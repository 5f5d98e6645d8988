#!/bin/sh
# Usage: scripts/setup.sh GROUP...
# Installs what is missing of scripts/packages/GROUP.txt, and does nothing when all is there.
# It prints one line, and apt's own output only if that fails.
# A line `a|b` is met by either package. SETUP=0 turns the script off.
set -eu
[ "${SETUP:-1}" != 0 ] || exit 0

wanted=
for group in "$@"; do
    wanted="$wanted $(tr '\n' ' ' <"$(dirname "$0")/packages/$group.txt")"
done

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "setup: this is not Debian or Ubuntu, so nothing is installed or checked for you." >&2
    echo "setup: install your system's equivalents of:$wanted" >&2
    echo "setup: SETUP=0 silences this." >&2
    exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
missing=
for line in $wanted; do
    echo "$installed" | grep -qxF "$(echo "$line" | tr '|' '\n')" || missing="$missing ${line%%|*}"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "setup: there is no sudo. As root, run: apt-get install$missing" >&2
        echo "setup: or go on without them, with SETUP=0." >&2
        exit 2
    fi
    as_root=sudo
fi
echo "setup: installing missing packages:$missing" >&2

# Debian starts a server that it installs, now and at every boot. The tests start their own, so
# that is undone, but only for a service that the machine did not have.
new_services=
for package in $missing; do
    case $package in
    nginx | postgresql | redis-server) [ -e "${INIT_SCRIPTS:-/etc/init.d}/$package" ] || new_services="$new_services $package" ;;
    esac
done

# One unreachable source fails the update, and need not stop the install.
updated=$($as_root apt-get update -qq 2>&1) || true
# shellcheck disable=SC2086 # the list is meant to split
if ! said=$($as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends $missing 2>&1); then
    printf '%s\n' ${updated:+"$updated"} "$said" >&2
    echo "setup: apt-get failed. Install$missing yourself, or go on without them, with SETUP=0." >&2
    exit 2
fi
for service in $new_services; do
    if ! said=$({ $as_root invoke-rc.d "$service" stop && $as_root update-rc.d "$service" disable; } 2>&1); then
        printf '%s\n' "$said" >&2
        echo "setup: could not turn off the service $service, which memsys does not need." >&2
    fi
done
