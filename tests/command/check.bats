#!/usr/bin/env bats
load ../support/command

SOUND=good=$ALLOCATORS/flawed_contract.so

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
    # C++'s operators are in another library, and the sized frees only in a new glibc.
    equal "$(jq -r '.checks[] | select(.result != "ok" and [.check, .result] != ["sized-free", "absent"])
        | .check, .result' out.json | xargs)" 'new-delete absent new-failure absent'
    passed=$(jq '[.checks[] | select(.result == "ok")] | length' out.json)
    contains "$output" "passes $passed of $passed"
    equal "$(jq -r '.hardening[0] | .check + " " + .result' out.json)" 'double-free stopped'
    equal "$(xmllint --xpath 'count(//testcase)' out.xml)" "$passed"
    equal "${lines[-1]}" "Passed: $passed of $passed checks passed."
    equal "$(xmllint --xpath 'count(//failure)' out.xml)" 0
}

# bats test_tags=plain
@test "the allocator behind the flaws is sound without them" {
    run -0 flawed none --skip=large-blocks,realloc-any,free-any,memory-returns,many-threads
    contains "$(field detail)" 'it has no aligned_alloc, memalign, valloc, pvalloc'
    equal "$(jq -c '[.checks[1:][].result] | unique' out.json)" '["absent","ok","skipped"]'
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
    catches free-after-exit crash 'free(calloc(2, 1))' 'whose thread had exited'
    catches key-destructor crash null 'key destructor'
}

# bats test_tags=plain
@test "faults that need locked pages or very large blocks are found" {
    run -1 flawed locked-pages --only=locked-pages
    contains "$(field detail)" 'not zeroed'
    run -1 flawed old-size-in-32-bits --only=large-blocks
    equal "$(field call)" 'realloc(malloc(4294971392), 8388608)'
    run -1 flawed drops-padding --only=large-blocks
    contains "$(field call)" 'realloc(posix_memalign('
    contains "$(field detail)" 'the contents were not kept'
}

# bats test_tags=plain
@test "a thread number of 16 bits is found" {
    run -1 flawed many-threads --only=many-threads
    equal "$(field result) $(field call)" 'broken malloc(24)'
}

# bats test_tags=plain
@test "a thread that goes on using the heap that it gave up is found" {
    options=(check --only=key-destructor --allocator="bad=$ALLOCATORS/flawed_at_size.so")
    run -0 "$HARNESS" "${options[@]}"
    run -1 "$HARNESS" "${options[@]}" --allocator-env=bad:FLAW=keeps-heap
    contains "$output" 'FAILS key-destructor'
}

# mutant_fails CHECK FLAW CALL DETAIL. tests/interop/mutants.bats has all the flaws.
mutant_fails() {
    run -1 "$HARNESS" check --allocator="m=$ALLOCATORS/mutant.so" --allocator-env="m:FLAW=$2" \
        --only="$1" --json=out.json
    contains "$(field call)" "$3"
    contains "$(field detail)" "$4"
}

@test "faults where two calls meet are found, with the call that gave the block" {
    mutant_fails free-any usable-short-after-resize 'realloc(NULL, 1)' 'only 0'
    mutant_fails realloc-any realloc-refuses-empty 'realloc(malloc(0), 1)' 'was refused'
    mutant_fails sized-free free-sized-reads-null 'free_sized(NULL, 0)' ''
    mutant_fails new-delete new-aligns-to-a-line 'align_val_t(' 'is not aligned to'
    mutant_fails zero-size realloc-zero-dangles 'realloc(malloc(1), 0)' 'given out again'
}

# bats test_tags=plain
@test "faults that need much memory, or none left, are found" {
    mutant_fails large-blocks calloc-trusts-large 'calloc(1, 8388609)' 'not zeroed'
    mutant_fails memory-returns free-forgets-large 'free(malloc(3145728))' 'is not freed'
    mutant_fails new-failure nothrow-throws 'nothrow)' 'it threw'
}

# refused FLAW [OPTION]...
refused() {
    "$HARNESS" check --only=kernel-refuses --allocator="bad=$ALLOCATORS/flawed_at_size.so" \
        --allocator-env="bad:FLAW=$1" --json=out.json "${@:2}"
}

# bats test_tags=plain
@test "each of the first calls for memory is refused in turn, and the one that does harm is named" {
    run -0 refused none
    run -1 refused gives-up
    contains "$(field detail)" 'still refused when the kernel has memory again, once the kernel had refused call 1 for memory (mmap)'
    run -1 refused realloc-damages
    contains "$(field call)" 'realloc(malloc('
    contains "$(field detail)" 'it failed, and changed the old block'
}

# bats test_tags=plain
@test "a crash or a hang after a refusal is a finding" {
    run -1 refused unchecked-mmap
    equal "$(field result) $(field call)" 'crash malloc(24)'
    contains "$(field detail)" SIGSEGV
    run -1 refused keeps-lock --timeout=1s
    equal "$(field result)" hang
}

# bats test_tags=plain
@test "every call meets a refusal, and must report it" {
    local flaw options=(check --only=kernel-refuses --allocator="bad=$ALLOCATORS/flawed_refused.so" --json=out.json)
    for flaw in aligned_alloc memalign valloc; do
        run -1 "$HARNESS" "${options[@]}" --allocator-env=bad:FLAW=$flaw
        equal "$(field result) $(field call | cut -d'(' -f1)" "crash $flaw"
    done
    run -1 "$HARNESS" "${options[@]}" --allocator-env=bad:FLAW=wrong-code
    contains "$(field detail)" 'it returned 22, not ENOMEM'
    run -0 "$HARNESS" "${options[@]}" --allocator-env=bad:FLAW=no-errno
    equal "$(field result)" differs
    contains "$(field detail)" 'a refused malloc does not set errno to ENOMEM'
}

# bats test_tags=plain
@test "without a refusal, that check is not judged" {
    options=(check --only=kernel-refuses --json=out.json --junit=out.xml)
    run "$HARNESS" "${options[@]}" --allocator="own=$ALLOCATORS/never_reuses.so"
    is_not_judged 'own kernel-refuses'
    WITHOUT_SECCOMP=1 run "$PROGRAMS/as_in_docker" "$HARNESS" "${options[@]}" --allocator=system
    is_not_judged 'system kernel-refuses'
    contains "${lines[-1]}" 'cannot be intercepted'
}

@test "--skip leaves a check out, for all or for one label, and does not call it passed" {
    run -0 flawed errno --only=errno,zero-size --allocator="$SOUND" --skip=bad:errno --junit=out.xml
    equal "$(jq -r '.checks[].result' out.json | xargs)" 'ok skipped ok ok'
    contains "$output" 'passes 1 of 1; skipped errno'
    equal "$(xmllint --xpath 'string(//testcase[skipped]/@name)' out.xml)" errno
    run -1 flawed errno --only=errno,zero-size --allocator="$SOUND" --skip=good:errno
    run -0 flawed errno --only=errno,zero-size --skip=errno
}

@test "--expect lets a known failure by, and no other" {
    run -0 flawed errno --only=errno,zero-size --expect=errno --junit=out.xml
    contains "$output" 'passes 1 of 2; as expected, fails errno'
    equal "$(jq -c '[.finding, (.checks[1] | .result, .expected_to_fail)]' out.json)" '[false,"broken",true]'
    equal "$(xmllint --xpath 'concat(count(//failure), count(//skipped))' out.xml)" 01
    run -1 flawed errno --only=errno,zero-size --allocator="$SOUND" --expect=zero-size,good:errno
    contains "$output" 'FAILS errno'
}

@test "an expected failure that passes is pointed out" {
    run -0 flawed none --only=errno --expect=errno --junit=out.xml
    contains "$output" 'bad was expected to fail errno, and passes'
    contains "$(cat out.xml)" 'take it out of --expect'
}

@test "an expectation that meets no check is not judged" {
    run flawed none --only=errno,new-delete --expect=new-delete --junit=out.xml
    is_not_judged --expect=new-delete
    run flawed none --only=errno --expect=bad:fork --junit=out.xml
    is_not_judged --expect=bad:fork
}

# bats test_tags=plain
@test "tbbmalloc is checked through its proxy, which has the aligned calls and C++'s" {
    run -0 "$HARNESS" check --allocator=tbbmalloc --only=entry-points,new-delete --json=out.json
    equal "$(jq -r '.checks[].result' out.json | xargs)" 'ok ok'
}

# bats test_tags=plain
@test "hardening asks for the errors that mimalloc's secure build keeps to itself" {
    discreet=(check --only=double-free --json=out.json --allocator="d=$ALLOCATORS/fenced.so"
        --allocator-env=d:FLAW=discreet)
    "$HARNESS" "${discreet[@]}"
    equal "$(jq -r '.hardening[0].result' out.json)" reported
    "$HARNESS" "${discreet[@]}" --allocator-env=d:MIMALLOC_SHOW_ERRORS=0
    equal "$(jq -r '.hardening[0].result' out.json)" unnoticed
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

@test "a check that is asked for by name, of a function that the library lacks, is not judged" {
    lacking=(check --allocator="few=$ALLOCATORS/flawed_growth.so" "--only=aligned-calls,usable-size,zero-size")
    run "$HARNESS" "${lacking[@]}" --json=out.json --junit=out.xml
    is_not_judged 'few aligned-calls'
    contains "${lines[-1]}" '1 of 3 checks passed, 2 not judged'
    run -0 "$HARNESS" "${lacking[@]}" --skip=few:aligned-calls,usable-size
}

# bats test_tags=plain
@test "hardening tells stopped, reported and unnoticed apart, without a verdict" {
    run -0 "$HARNESS" check --only=zero-size --hardening --json=out.json \
        --allocator="strict=$ALLOCATORS/fenced.so,lenient=$ALLOCATORS/fenced.so,jemalloc" \
        --allocator-env=lenient:FLAW=lenient
    equal "$(jq -r '[.hardening[:9][].result] | join(" ")' out.json)" \
        'stopped stopped stopped stopped reported reported stopped stopped unnoticed'
}

@test "glibc is not blamed where the process's malloc is another's, as under a sanitizer" {
    run -0 "$HARNESS" check --allocator=system --only=zero-size
}

@test "JSON on standard output is all that is there" {
    run -0 --separate-stderr "$HARNESS" check --allocator=system --only=errno --json=-
    equal "$(jq -r '.command' <<<"$output")" check
}

@test "bad input is refused" {
    run -2 "$HARNESS" check --only=overlp
    contains "$output" "'overlap'"
    run -2 "$HARNESS" check --allocator=system --skip=sistem:fork
    contains "$output" "'system'"
    run -2 "$HARNESS" check --allocator=system --expect=frok
    contains "$output" "'fork'"
    run -2 "$HARNESS" check --allocator=system --expect=overrun
    contains "$output" 'has no verdict'
    run -2 "$HARNESS" check --allocator=system --only=fork --skip=fork
    contains "$output" 'leaves no check'
    run -2 "$HARNESS" check --allocator=./missing.so
    contains "$output" 'missing.so'
    run -2 "$HARNESS" check --allocator=system --json=missing/out.json
    contains "$output" 'missing/out.json'
    run -2 "$HARNESS" check-worker
    contains "$output" 'started by the harness'
}
