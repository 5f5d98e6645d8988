#!/usr/bin/env bash
# Usage: scripts/run-tests.sh unit|command|interop...
# Runs tests that make has built, JOBS files at a time, and shows the output of those that fail.
# Tests that are tagged `alone` come last, one at a time.
# ONLY=PATTERN keeps the jobs whose "BUILD FILE" line matches.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${BUILD:-build}
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384
# The harness uses exit statuses 1 and 2 itself, and tests ask for impossible sizes on purpose.
# gcc 12's leak checker can crash on the thread-local storage of a library from dlopen.
export ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99:intercept_tls_get_addr=0
export LSAN_OPTIONS="suppressions='$PWD/tests/support/leaks.supp':print_suppressions=0"
export UBSAN_OPTIONS=print_stacktrace=1:exitcode=99
export TSAN_OPTIONS=allocator_may_return_null=1:halt_on_error=1:die_after_fork=0
unset MAKEFLAGS MFLAGS MAKELEVEL

# gcc 12's TSan cannot start with more than 28 bits of address randomisation. Docker refuses to turn
# that off, and there the host must have no more.
export FIXED_ADDRESSES=1
if ! setarch -R true 2>/dev/null; then
    FIXED_ADDRESSES=
    echo "setarch -R is refused. If TSan then cannot start, run on the host: sysctl vm.mmap_rnd_bits=28"
fi

list_jobs() {
    local file variant variants
    for kind in "$@"; do
        case $kind in
        unit) variants=("$build" "$build/asan" "$build/tsan") ;;
        command) variants=("$build" "$build/asan") ;;
        *) variants=("$build") ;;
        esac
        for file in tests/"$kind"/*_test.c tests/"$kind"/*.bats; do
            for variant in "${variants[@]}"; do
                [ -e "$file" ] || continue
                # TSan has nothing to find in a simulation on one thread, and takes minutes over it.
                [[ $variant == */tsan ]] && grep -q test_tags=one-thread "$file" && continue
                echo "$variant $file"
            done
        done
    done
}

run_job() {
    local logs=$1 tags=$2 variant=$3 file=$4 status=0 command
    [ "$tags" != alone ] || grep -q 'test_tags=.*alone' "$file" || return 0
    local log=$logs/${tags}_${variant//\//_}_${file//\//_}
    case $variant:$file in
    */tsan:*.c) command=(${FIXED_ADDRESSES:+setarch -R} "$variant/${file%.c}") ;;
    *.c) command=("$variant/${file%.c}") ;;
    */asan:*) command=(bats --tap --filter-tags "$tags,!plain" "$file") ;;
    *) command=(bats --tap --filter-tags "$tags" "$file") ;;
    esac
    SECONDS=0
    BUILD=$variant CMOCKA_MESSAGE_OUTPUT=TAP timeout -k 5 900 "${command[@]}" \
        >"$log" 2>&1 </dev/null || status=$?
    sed -i -E 's/^ok (.*# (skip|SKIP))/not ok \1/' "$log"
    if [ "$status" != 0 ] && ! grep -q '^not ok' "$log"; then
        echo "not ok - exit status $status" >>"$log"
    fi
    if grep -q '^not ok' "$log"; then
        printf 'FAIL %s (%s)\n%s\n' "$file" "$variant" "$(grep -v '^ok ' "$log")"
    else
        printf 'ok   %-44s %-11s %3d tests %3d s\n' "$file" "$variant" \
            "$(grep -c '^ok ' "$log")" "$SECONDS"
    fi
}
export -f run_job

chosen=$(list_jobs "$@" | { grep -E "${ONLY:-.}" || true; })
xargs -r -P "${JOBS:-2}" -L 1 bash -c 'run_job "$@"' job "$logs" '!alone' <<<"$chosen"
sed '\|/asan |d' <<<"$chosen" | xargs -r -L 1 bash -c 'run_job "$@"' job "$logs" alone

touch "$logs/none"
passed=$(cat "$logs"/* | grep -c '^ok ' || true)
failed=$(cat "$logs"/* | grep -c '^not ok' || true)
echo "$passed passed, $failed failed"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
