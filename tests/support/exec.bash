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

# eventually COMMAND...
eventually() {
    for _ in {1..3000}; do
        "$@" && return
        sleep 0.01
    done
    return 1
}
