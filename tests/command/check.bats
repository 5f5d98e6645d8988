#!/usr/bin/env bats
load ../support/command

# flawed FLAW [OPTION]...
flawed() {
    "$HARNESS" check --allocator="bad=$ALLOCATORS/flawed_contract.so" --allocator-env="bad:FLAW=$1" \
        --json=out.json "${@:2}"
}

field() {
    jq -r ".checks[0].$1" out.json
}

# catches CHECK RESULT CALL DETAIL: the check finds the flaw of its own name.
catches() {
    run -1 flawed "$1" --only="$1"
    contains "$output" "FAILS $1"
    equal "$(field result)" "$2"
    equal "$(field call)" "$3"
    contains "$(field detail)" "$4"
}

# bats test_tags=plain
@test "glibc passes every check, and stops a double free" {
    run -0 "$HARNESS" check --allocator=system --hardening --json=out.json --junit=out.xml
    contains "$output" 'passes 17 of 17'
    equal "$(jq -c '[.checks[].result] | unique' out.json)" '["ok"]'
    equal "$(jq -r '.hardening[0] | .check + " " + .result' out.json)" 'double-free stopped'
    equal "$(xmllint --xpath 'count(//testcase)' out.xml)" 17
    equal "$(xmllint --xpath 'count(//failure)' out.xml)" 0
}

# bats test_tags=plain
@test "the allocator behind the flaws is sound without them" {
    run -0 flawed none
    contains "$(field detail)" 'it has no aligned_alloc, memalign, valloc, pvalloc'
    equal "$(jq -c '[.checks[1:][].result] | unique' out.json)" '["ok"]'
}

# bats test_tags=plain
@test "the sweep finds the misalignment of mimalloc 2.0.9, and of no later one" {
    run "$HARNESS" check --allocator=mimalloc --only=aligned-calls --json=out.json
    if [ "$(jq -r '.allocators[0].version' out.json)" = 2.0.9 ]; then
        equal "$status" 1
        equal "$(field call)" 'posix_memalign(&p, 256, 256)'
    else
        equal "$status" 0
    fi
}

@test "faults of placement are found, with the smallest call" {
    catches alignment broken 'malloc(24)' 'not aligned to 16'
    catches aligned-calls broken 'posix_memalign(&p, 512, 96)' 'not aligned to 512'
    catches overlap broken 'malloc(200)' 'inside the live block'
    catches usable-size broken 'malloc(100)' 'only 99'
    run -1 flawed usable-excess --only=usable-size
    equal "$(field call)" 'malloc(100)'
}

@test "faults of contents are found, with the smallest call" {
    catches calloc-zeroes broken 'calloc(1, 300)' 'not zeroed'
    catches realloc-grow broken 'realloc(malloc(500), 501)' 'byte 499'
    catches realloc-shrink broken 'realloc(malloc(501), 500)' 'byte 499'
    catches realloc-failed broken 'realloc(malloc(1), 0x3fffffffffffffff)' 'it failed, and'
}

@test "faults at the edges are found" {
    catches calloc-overflow broken 'calloc(2, 0x8000000000000000)' 'overflows'
    catches zero-size broken 'malloc(0)' 'the same address'
    catches huge-size broken 'malloc(SIZE_MAX - 14)' 'no machine has'
    catches errno broken 'posix_memalign(&p, 0, 1)' 'returned -1, not EINVAL'
}

@test "faults with threads are found, though they end the process" {
    catches remote-free crash null 'SIGABRT'
    catches free-after-exit crash 'free(p)' 'whose thread had exited'
    catches key-destructor crash null 'key destructor'
}

# bats test_tags=plain
@test "a lock that a fork leaves held is found" {
    run -1 flawed fork --only=fork --timeout=1s
    equal "$(field result)" hang
    contains "$(field detail)" 'in the child of a fork'
}

@test "a hang names its call, and the other checks still run" {
    run -1 flawed hang --only=alignment,zero-size --timeout=1s --junit=out.xml
    equal "$(jq -c '[.checks[] | .result, .call]' out.json)" '["hang","malloc(77)","ok",null]'
    equal "$(xmllint --xpath 'string(//testcase[failure]/@name)' out.xml)" alignment
}

@test "a permitted difference is shown, and is no failure" {
    run -0 flawed silent --only=errno
    contains "$output" 'Permitted differences'
    contains "$(field detail)" 'errno is not ENOMEM after a failed malloc'
}

@test "a check of a function that the library lacks is absent, not passed" {
    run -0 "$HARNESS" check --allocator="$ALLOCATORS/flawed_growth.so" \
        --only=aligned-calls,usable-size --junit=out.xml
    lacks "$output" passes
    equal "$(xmllint --xpath 'count(//skipped)' out.xml)" 2
}

# bats test_tags=plain
@test "hardening tells stopped, reported and unnoticed apart, without a verdict" {
    run -0 "$HARNESS" check --only=zero-size --hardening --json=out.json \
        --allocator="strict=$ALLOCATORS/fenced.so,lenient=$ALLOCATORS/fenced.so,jemalloc" \
        --allocator-env=lenient:FLAW=lenient
    equal "$(jq -r '[.hardening[:9][].result] | join(" ")' out.json)" \
        'stopped stopped stopped stopped reported reported stopped stopped unnoticed'
}

@test "JSON on standard output is all that is there" {
    run -0 --separate-stderr "$HARNESS" check --allocator=system --only=errno --json=-
    equal "$(jq -r '.command' <<<"$output")" check
}

@test "bad input is refused" {
    run -2 "$HARNESS" check --only=overlp
    contains "$output" "'overlap'"
    run -2 "$HARNESS" check --allocator=./missing.so
    contains "$output" 'missing.so'
    run -2 "$HARNESS" check --allocator=system --json=missing/out.json
    contains "$output" 'missing/out.json'
    run -2 "$HARNESS" check-worker
    contains "$output" 'started by the harness'
}
