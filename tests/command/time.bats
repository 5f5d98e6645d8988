#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/command

# once OPTION... -- PROGRAM...: leaves r.csv
once() {
    "$HARNESS" time --rounds=1 --warm-up=0 --csv=r.csv "$@"
}

@test "each allocator is in the program that is timed under its name, and in no other" {
    once --allocator=jemalloc,mimalloc,tcmalloc,tbbmalloc -- \
        sh -c 'echo "${LD_PRELOAD##*/}" $(grep -o "lib[a-z]*malloc" /proc/$$/maps | sort -u) >>seen'
    equal "$(sed 's/[._][^ ]*//' seen | sort | xargs)" \
        'libjemalloc libjemalloc libmimalloc libmimalloc libtbbmalloc libtbbmalloc libtcmalloc libtcmalloc'
    equal "$(wc -l <seen)" 5
    equal "$(query r.csv "select distinct workload, mode, timer, ops, status, wall_ns + 0 > 0 from r")" \
        'program|direct|hyperfine|1|ok|1'
}

@test "rounds are shuffled, and their rows work in compare and report" {
    "$HARNESS" time --rounds=4 --csv=r.csv --json=r.json -- true
    [ "$(query r.csv 'select distinct group_concat(allocator) from r group by round' | wc -l)" -gt 1 ]
    equal "$(query r.csv 'select count(*), count(distinct allocator || round) from r')" '16|16'
    jq -e . r.json >/dev/null
    run -0 "$HARNESS" report r.csv
    contains "$output" tcmalloc
    run "$HARNESS" compare r.csv r.csv
    contains "$output" program
    [ "$status" != 1 ]
}

@test "arguments, input and tuning arrive unchanged" {
    words=('two words' "it's" '"q"' '#hash' '$HOME' '' '{x}' $'line\nbreak' $'\xff' '--stats' 'a\b')
    echo 'the input' >in
    once --allocator=tuned=jemalloc --allocator-env='tuned:NOTE=a $b' --input=in -- \
        sh -c '[ -z "$NOTE" ] || { printf "%s\0" "$NOTE" "$@"; cat; } >seen' sh "${words[@]}"
    cmp seen <(printf '%s\0' 'a $b' "${words[@]}" && cat in)
    "$HARNESS" report r.csv
}

@test "a failing program is a failed row" {
    run -1 once --allocator=mimalloc -- sh -c '[ -z "$LD_PRELOAD" ] || { echo why >&2; exit 139; }'
    equal "$(query r.csv "select status, detail, wall_ns from r where allocator = 'mimalloc'")" \
        'crash|exit status 139: why|'
    contains "$output" 'No winner'
    run -1 "$HARNESS" time --rounds=1 --warm-up=1 --csv=r.csv --allocator=system -- false
    equal "$(query r.csv 'select status, detail from r')" 'failed|exit status 1'
    run -1 once --allocator=system -- sh -c 'kill -SEGV $$'
    contains "$(query r.csv 'select status, detail from r')" 'crash|killed by SIGSEGV'
    run -1 once --allocator=system --timeout=100ms -- sleep 100
    equal "$(query r.csv 'select status from r')" timeout
}

# bats test_tags=plain
@test "peak RSS is the program's own" {
    once --allocator=system -- true
    [ "$(query r.csv 'select peak_rss_bytes from r')" -lt 2000000 ]
    once --allocator=system -- dd if=/dev/zero of=/dev/null bs=40M count=1
    equal "$(query r.csv 'select peak_rss_bytes / 4194304 from r')" 10
}

# bats test_tags=plain
@test "the line before the verdict deploys the winner" {
    run -0 --separate-stderr "$HARNESS" time --allocator=j=jemalloc --allocator-env='j:NOTE=a b' --rounds=5 --warm-up=0 --csv=r.csv -- \
        sh -c 'if [ "$NOTE" ]; then grep -c -m1 jemalloc /proc/$$/maps >seen; else sleep 0.6; fi'
    contains "$output" 'The winner is j,'
    rm seen
    sh -c "${lines[-2]}"
    equal "$(cat seen)" 1
    equal "$("$HARNESS" report r.csv)" "$output"
}

# bats test_tags=plain
@test "the deploy line gives back the exact command, from a saved file too" {
    words=($'two\n\nlines\n' $'\ttab\r' $'\xff\033[0m' 'a\n\\101' "it's" "$(printf '%2000s' long)")
    printf '#!/bin/sh\nprintf "%%s\\0" "$NOTE" "$@" >seen\n[ "$NOTE" ] && echo n 9 || echo n 1\n' >a=b
    chmod +x a=b
    PATH=$PWD:$PATH
    run -0 once --rounds=2 --allocator=system --variant=$'jemalloc:NOTE=x\ny' --metric='n:higher:n (.)' -- a=b "${words[@]}"
    rm seen
    sh -c "$("$HARNESS" report r.csv | sed -n '/^LD_PRELOAD=/,$p' | sed '/^Passed: /d')"
    cmp seen <(printf '%s\0' $'x\ny' "${words[@]}")
}

@test "warnings name only options that time has" {
    noisy=('--allocator=system,b=system' --metric='n:lower:([0-9]+)' -- sh -c 'echo >>runs; wc -l <runs | tr 0-9 9182736451')
    warnings=$({ once --rounds=8 "${noisy[@]}" && once "${noisy[@]}"; } | sed -n '/^Warnings/,/^Ranking/p')
    contains "$warnings" noisy
    contains "$warnings" --rounds
    grep -o -e '--[a-z-]*' <<<"$warnings" | while read -r option; do
        contains "$("$HARNESS" time --help)" "$option"
    done
}

# bats test_tags=plain
@test "an inherited LD_PRELOAD is said to be left out, and a wrapper can add it" {
    LD_PRELOAD=libm.so.6 run -0 once --allocator=jemalloc -- sh -c '! grep -q "libm.so" /proc/$$/environ'
    contains "$output" '2 of 2 samples ran without the LD_PRELOAD'
    contains "$("$HARNESS" report r.csv)" 'without the LD_PRELOAD'
    run -0 once --allocator=jemalloc -- sh -c 'LD_PRELOAD="$LD_PRELOAD libm.so.6" grep -q libm.so /proc/self/maps'
    lacks "$output" 'without the LD_PRELOAD'
}

@test "one round cannot tell allocators apart" {
    run -0 once --allocator=jemalloc -- true
    contains "${lines[-2]}" 'It is a tie'
}

@test "--stats adds the shim, off and on" {
    once --allocator=mimalloc --stats -- "$BUILT/tests/preload/recorded" shapes
    equal "$(query r.csv "select mode, allocs, frees from r where allocator = 'mimalloc' order by 1" | xargs)" \
        'direct|| off|| on|7|6'
}

@test "an allocator that would not take effect is refused" {
    echo 'int main(void) { return 0; }' >main.c
    cc -static -o static main.c
    run -2 once --allocator=mimalloc -- ./static
    contains "$output" 'static or set-uid'
    run -2 once --allocator=mimalloc -- "$BUILT/tests/preload/own_malloc"
    contains "$output" 'has its own allocator'
    [ ! -e r.csv ]
}

# bats test_tags=plain
@test "a library that loads and does not override malloc is refused" {
    for call in 'void *mi_malloc(long n)' 'void *mi_calloc(long c, long n)' \
        'void *mi_realloc(void *p, long n)' 'void *mi_free(void *p)' 'void *mi_version(void)'; do
        echo "$call { return 0; }"
    done >prefixed.c
    cc -shared -fPIC -o prefixed.so prefixed.c
    run -2 once --allocator=./prefixed.so -- true
    contains "$output" 'does not define malloc'
}

@test "what cannot be timed is exit 2 with the cause" {
    run -2 once
    contains "$output" 'needs a program'
    run -2 once --allocator=system -- ./missing
    contains "$output" 'No such file'
    run -2 once --input=missing -- true
    contains "$output" "cannot read 'missing'"
    run -2 once --allocator=system --allocator-env=system:MALLOC_ARENA_MAX=1 -- true
    contains "$output" 'tuned=system'
    run -2 env PATH=/nowhere "$HARNESS" time -- /bin/true
    contains "$output" 'hyperfine is not on PATH'
}

@test "an interrupt keeps the finished runs" {
    # The third run signals the harness, whose number its shell wrote before the exec.
    run -143 sh -c 'echo $$ >pid; exec "$@"' sh "$HARNESS" time --allocator=system --warm-up=0 \
        --csv=r.csv -- sh -c 'echo >>runs; [ "$(wc -l <runs)" -lt 3 ] || { kill "$(cat pid)"; sleep 60; }'
    contains "$output" 'interrupted after 2 of 15'
    equal "$(query r.csv 'select count(*) from r')" 2
}
