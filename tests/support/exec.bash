# shellcheck shell=bash
# What the tests of `exec` share.
# shellcheck source=tests/support/command.bash
source "$BATS_TEST_DIRNAME/../support/command.bash"

PRELOADED=$BUILT/tests/preload
BLOCKS=$PRELOADED/blocks
PROCESSES=$PRELOADED/processes
OPERATORS=$PRELOADED/operators
export PRELOADED BLOCKS PROCESSES OPERATORS

# gcc 12's LeakSanitizer can crash on the thread-local storage of a library loaded at run time.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:intercept_tls_get_addr=0

# Ends the process whose id a test has left in `started`.
teardown() {
    [ -n "${started:-}" ] || return 0
    kill "$started"
    wait
}

four_allocators() {
    echo system jemalloc mimalloc tcmalloc
}

# counted [OPTION]... -- PROGRAM...: the report goes to report.json.
counted() {
    rm -f report.json
    timeout -k 5 60 "$HARNESS" exec --json=report.json "$@"
}

# reports JQ_FILTER EXPECTED
reports() {
    equal "$(jq -c "$1" report.json)" "$2"
}

# counted_until JQ_FILTER [OPTION]... -- PROGRAM...: as `run counted` with the shortest --duration
# after which the filter holds, since a busy machine can take many times as long.
counted_until() {
    local duration
    for duration in 400ms 1s 3s 9s 27s; do
        run counted "--duration=$duration" "${@:2}"
        ! jq -e "$1" report.json >/dev/null || return 0
    done
    cat report.json
    return 1
}
