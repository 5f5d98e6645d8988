#!/usr/bin/env bats
load ../support/command

MIX_ALONE=--skip=refusals,address-limit,large-heap

# flawed FLAW [OPTION]...: the run ends at the fault, long before its duration.
flawed() {
    "$HARNESS" stress --allocator="bad=$ALLOCATORS/flawed_rarely.so" --allocator-env="bad:FLAW=$1" \
        --duration=5m --threads=1 --json=out.json "${@:2}"
}

field() {
    jq -r ".$1" out.json
}

# survives [OPTION]...: a busy machine needs longer to give each allocator its round.
survives() {
    local duration
    for duration in 500ms 3s 15s 60s; do
        run "$HARNESS" stress "--duration=$duration" "$MIX_ALONE" --json=out.json "$@"
        [ "$(field status)" = too-short ] || break
    done
    equal "$status" 0
}

# catches FLAW STATUS DAMAGE [OPTION]...
catches() {
    run -1 flawed "$1" "${@:4}"
    equal "$(field status)" "$2"
    contains "$(field failure.damage)" "$3"
    contains "$output" "FAILED"
}

# phase PHASE ALLOCATOR [OPTION]...: that phase alone, with a small heap.
phase() {
    local others=mix,refusals,address-limit,large-heap
    "${WRAPPER[@]}" "$HARNESS" stress "--skip=${others/,$1/}" "--allocator=$2" --max-memory=256MiB \
        --json=out.json --junit=out.xml "${@:3}"
}

# phase_catches PHASE FLAW STATUS DAMAGE [OPTION]...
phase_catches() {
    run -1 phase "$1" "bad=$ALLOCATORS/flawed_at_size.so" "--allocator-env=bad:FLAW=$2" "${@:5}"
    equal "$(field status) $(field 'outcome.failed[0].claim')" "$3 bad $1"
    contains "$(field failure.damage)" "$4"
    contains "$output" "FAILED in $1"
}

@test "the real allocators survive, and swaps are both refused and made" {
    local sound=system,jemalloc,mimalloc,tcmalloc
    # That version, which Debian 13 has, damages live blocks once aligned ones are freed.
    if "$HARNESS" list --allocator=mimalloc | grep -qwF 3.0.1; then
        run -1 "$HARNESS" stress --allocator=mimalloc --duration=20s
        sound=system,jemalloc,tcmalloc
    fi
    survives "--allocator=$sound" --junit=out.xml
    contains "$output" Survived
    equal "$(jq -c '[.status, .balance, .failure, .counts.refused_requests]' out.json)" '["ok",0,null,0]'
    jq -e '.counts | .swaps_made > 0 and .swaps_refused > 0 and .blocks_passed > 0' out.json
    equal "$(xmllint --xpath 'count(//testcase[not(failure|skipped)])' out.xml)" 1
}

# bats test_tags=plain,alone
@test "the guard holds without membarrier, at 64 threads" {
    MEMSYS_MEMBARRIER=0 survives --allocator=system,jemalloc --threads=64
    jq -e '.balance == 0 and .counts.swaps_made > 0' out.json
    contains "$(field 'allocators[0].env')" MEMSYS_MEMBARRIER=0
}

# bats test_tags=plain,alone
@test "the mix holds on 1,024 threads" {
    survives --allocator=system --threads=1024 --timeout=5m
}

# bats test_tags=plain
@test "faults that strike once in 100,000 calls are found" {
    catches overlap corrupt 'changed while it was live'
    catches stray-write corrupt 'byte 100 is'
    catches dirty-calloc corrupt 'not zeroed'
    catches misalignment corrupt 'not aligned to'
    catches lossy-realloc corrupt 'did not keep its contents: byte 7 is' --threads=4
}

@test "a failure shows the block, and a command that repeats it exactly" {
    catches lossy-realloc corrupt 'byte 7 is' --seed=7 --junit=out.xml
    contains "$output" 'Allocator in use: bad'
    contains "$(field failure.block)" 'realloc on thread 0'
    contains "$(xmllint --xpath 'string(//testcase[failure])' out.xml)" '--seed=7'
    jq -e '.balance == null' out.json
    jq -e '.counts | [.injected_failures, .threads_born, .stats_toggles, .stats_resets] | min > 0' out.json
    local counts
    counts=$(field counts)
    PATH=$BUILT/bin:$PATH run -1 sh -c "$(field failure.repeat) --json=out.json"
    equal "$(field counts)" "$counts"
}

# bats test_tags=plain
@test "a crash names the allocator that was in use" {
    catches crash crash SIGBUS --allocator=system
    equal "$(field failure.allocator)" bad
}

# bats test_tags=plain
@test "a hang is a finding" {
    catches hang hang 'no thread made progress for 1s' --timeout=1s --threads=2
}

@test "--max-memory stops an allocator that keeps what is freed" {
    catches hoarding oom 'past --max-memory' --max-memory=68MiB
}

@test "an allocator does not survive by refusing" {
    catches refusal oom 'were refused' --duration=100ms
}

@test "a run that gave an allocator no whole round is not judged" {
    run "$HARNESS" stress --allocator=system,jemalloc --duration=1ms "$MIX_ALONE" --json=out.json --junit=out.xml
    is_not_judged 'system, jemalloc stress'
    lacks "$output" Survived
}

@test "an interrupted run writes what it has, and is not judged" {
    run -143 interrupted stress-worker stress --allocator=system --duration=5m --json=out.json
    equal "$(field status), $(field outcome.result)" 'interrupted, not judged'
}

# bats test_tags=plain
@test "glibc and a sound allocator survive the kernel's refusals and a heap that is scaled down" {
    run -0 "$HARNESS" stress --skip=mix --allocator="system,$ALLOCATORS/flawed_at_size.so" \
        --max-memory=256MiB --json=out.json
    contains "$output" 'scaled down from 1.00 GiB to 64.0 MiB'
    contains "$output" '(floor 128'
    equal "$(jq -c '[.status, .heap_bytes, ([.phases[].status] | unique)]' out.json)" '["ok",67108864,["ok"]]'
    jq -e '[.phases[] | select(.phase != "large-heap").refusals] | length == 4 and min > 0' out.json
}

# bats test_tags=plain
@test "faults that only a refusal of the kernel shows are found, and repeated" {
    phase_catches refusals realloc-damages corrupt 'changed by a realloc that failed'
    phase_catches refusals gives-up oom 'is still refused, while the kernel had memory again'
    phase_catches address-limit realloc-damages corrupt 'while the address space was at its limit'
    PATH=$BUILT/bin:$PATH run -1 sh -c "$(field failure.repeat)"
    contains "${lines[-1]}" 'Failed: 0 of 1 checks passed, 1 failed'
}

# bats test_tags=plain
@test "an unchecked mmap crashes, and a lock that a refusal leaves held hangs" {
    phase_catches refusals unchecked-mmap crash SIGSEGV
    phase_catches address-limit unchecked-mmap crash SIGSEGV
    phase_catches refusals keeps-lock hang 'no thread made progress' --timeout=1s
}

# bats test_tags=plain
@test "both phases refuse every call, and find an allocator that never recovers" {
    local name flaw
    for name in refusals address-limit; do
        for flaw in calloc:crash realloc:crash aligned_alloc:crash false-success:corrupt latch:oom; do
            run -1 phase "$name" "bad=$ALLOCATORS/flawed_refused.so" "--allocator-env=bad:FLAW=${flaw%:*}"
            equal "$name $flaw" "$name ${flaw%:*}:$(field status)"
        done
        run -0 phase "$name" "$ALLOCATORS/flawed_refused.so"
    done
}

# bats test_tags=plain
@test "an allocator that met no refusal is not judged" {
    for name in refusals address-limit; do
        run phase "$name" "own=$ALLOCATORS/never_reuses.so"
        is_not_judged "own $name"
        contains "${lines[-1]}" "--skip=own:$name"
    done
}

# bats test_tags=plain
@test "a kernel that cannot refuse is no pass" {
    WRAPPER=(env WITHOUT_SECCOMP=1 "$PROGRAMS/as_in_docker")
    run phase refusals system
    is_not_judged 'system refusals'
    contains "${lines[-1]}" 'cannot be intercepted'
}

# bats test_tags=plain
@test "the large heap passes the end of a span of 256 MiB" {
    phase_catches large-heap span-end crash 'small blocks on one thread' --max-memory=1100MiB
}

# bats test_tags=plain
@test "memory that does not come back is found, with the work that loses it" {
    phase_catches large-heap dropped-frees leak 'memory does not come back'
    phase_catches large-heap stranded-heap leak 'blocks from threads that end'
    phase_catches large-heap short-unmap leak 'the address space grew'
}

# bats test_tags=plain
@test "the floor of a leak shrinks with the heap" {
    phase_catches large-heap rare-loss leak 'blocks of 1 to 8 KiB'
}

@test "bad input is refused" {
    run -2 "$HARNESS" stress --allocator=system --skip=large-hep
    contains "$output" "'large-heap'"
    run -2 "$HARNESS" stress --allocator=system --skip=system:mix
    contains "$output" 'share the mix'
    run -2 "$HARNESS" stress --allocator=system --skip=mix "$MIX_ALONE"
    contains "$output" 'leaves no phase'
    run -2 "$HARNESS" stress --threads=1025
    contains "$output" 'from 1 to 1024'
    run -2 "$HARNESS" stress --allocator=system --threads=64 --max-memory=64MiB
    contains "$output" 'at least 320MiB'
    run -2 "$HARNESS" stress --allocator=a=jemalloc,b=jemalloc
    contains "$output" 'the same library'
    run -2 "$HARNESS" stress --allocator=system,jemalloc --allocator-env=system:X=1 \
        --allocator-env=jemalloc:X=2
    contains "$output" 'share one process'
}
