#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/command

# variant ALLOCATOR:VAR=VALUE
variant() {
    brief_churn --allocator=system --variant="$1"
}

# refused VARIANT PART
refused() {
    run -2 variant "$1"
    contains "$output" "$2"
}

@test "each variant is a contender with its own tuning, on top of its label's" {
    "$HARNESS" time --rounds=1 --warm-up=0 --csv=r.csv --allocator=j=jemalloc --allocator-env=j:A=1 \
        --variant=j:MALLOC_CONF=narenas:{1,2} --variant=system:MALLOC_ARENA_MAX=1 -- \
        sh -c 'echo "${LD_PRELOAD##*/}/$A/$MALLOC_CONF/$MALLOC_ARENA_MAX" >>seen'
    equal "$(LC_ALL=C sort seen | xargs)" \
        '/// ///1 libjemalloc.so.2/1// libjemalloc.so.2/1/narenas:1/ libjemalloc.so.2/1/narenas:2/'
    equal "$(query r.csv 'select allocator, allocator_env from r order by 1')" 'j|A=1
j:MALLOC_CONF=narenas:1|A=1 MALLOC_CONF=narenas:1
j:MALLOC_CONF=narenas:2|A=1 MALLOC_CONF=narenas:2
system|
system:MALLOC_ARENA_MAX=1|MALLOC_ARENA_MAX=1'
}

@test "MALLOC_CONF adds to what is inherited or set before, in the runs and in the deploy lines" {
    MALLOC_CONF=narenas:2 run -0 "$HARNESS" time --rounds=3 --warm-up=0 --allocator=j=jemalloc \
        --allocator-env=j:MALLOC_CONF=tcache:false --variant={j,jemalloc}:MALLOC_CONF=zero:true \
        --metric='n:higher:n (.*)' -- sh -c 'echo "$MALLOC_CONF" >>seen; echo n ${#MALLOC_CONF}'
    equal "$(LC_ALL=C sort -u seen | xargs)" \
        'narenas:2 narenas:2,tcache:false narenas:2,tcache:false,zero:true narenas:2,zero:true'
    contains "$output" 'ENV MALLOC_CONF="narenas:2,tcache:false,zero:true"'
}

@test "a list without an option, and a value below the range, are refused" {
    MALLOC_CONF=narenas:2 refused jemalloc:MALLOC_CONF= 'adds no option'
    refused system:GLIBC_TUNABLES=: 'adds no option'
    refused system:GLIBC_TUNABLES=glibc.malloc.arena_max=0 'min: 0x1'
    refused system:MALLOC_ARENA_TEST=0 'min: 0x1'
}

@test "variants that are too long for a label are told apart, and bad ones are refused" {
    local long=jemalloc:MALLOC_CONF=dirty_decay_ms:1000,muzzy_decay_ms:1000,tcache:true,narenas
    brief_churn --allocator=system --variant=$long:{1,2}
    equal "$(query r.csv "select substr(allocator, -6), substr(allocator_env, -9) from r where allocator != 'system' order by 1")" \
        '... #1|narenas:1
... #2|narenas:2'
    refused jemaloc:A=1 "did you mean 'jemalloc'"
    refused jemalloc 'is not ALLOCATOR:VAR=VALUE'
    refused jemalloc:narenas:1 'is not ALLOCATOR:VAR=VALUE'
    run -2 brief_churn --variant=system:A={1,1}
    contains "$output" 'given twice'
    run -2 brief_churn --variant=system:A={1..61}
    contains "$output" '65 allocators are too many'
}

@test "tuning that glibc would ignore is refused" {
    refused system:GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.tcache_cuont=1 \
        "did you mean 'glibc.malloc.tcache_count'"
    refused system:GLIBC_TUNABLES=glibc.malloc.top_pad=64k 'takes a plain number'
    refused system:GLIBC_TUNABLES=glibc.malloc.perturb=256 'max: 255'
    refused system:GLIBC_TUNABLES=glibc.malloc.tcache_count=65536 'above 65535'
    refused system:GLIBC_TUNABLES=glibc.malloc.tcache_max=4194305 'above'
    refused system:GLIBC_TUNABLES=glibc.malloc.hugetlb=3 'the size of a huge page'
    GLIBC_TUNABLES=glibc.malloc.arena_max=2 refused system:MALLOC_ARENA_MAX=1 'which comes first'
    refused system:MALLOC_TRIM_THRESHOLD=1 "did you mean 'MALLOC_TRIM_THRESHOLD_'"
    refused system:MALLOC_ARENA_MAX=few "arena_max takes a plain number"
}

@test "tuning that another allocator would ignore is refused" {
    refused mimalloc:MIMALLOC_LARGE_OS_PAGE=1 "LARGE_OS_PAGES'?"
    refused mimalloc:MIMALLOC_LARGE_OS_PAGES=perhaps 'rejects the value'
    refused jemalloc:MALLOC_CONF=confirm_conf:true,narena:1 'Invalid conf pair: narena:1'
    refused jemalloc:JE_MALLOC_CONF=narenas:1 'does not read JE_MALLOC_CONF'
    refused tcmalloc:TCMALLOC_RELEASE_RATES=1 'does not name the variable'
    refused jemalloc:MALLOC_ARENA_MAX=1 'it tunes system, and this is jemalloc'
    refused system:MALLOC_CONF=narenas:1 'it tunes jemalloc'
}

# bats test_tags=plain
@test "a mimalloc that lists its options without a prefix is checked too" {
    cat >newer.c <<'END'
#include <stdio.h>
#include <stdlib.h>
void *mi_malloc(size_t size) { return malloc(size); }
void *mi_calloc(size_t count, size_t size) { return calloc(count, size); }
void *mi_realloc(void *block, size_t size) { return realloc(block, size); }
void mi_free(void *block) { free(block); }
int mi_version(void) {
    if (getenv("MIMALLOC_VERBOSE"))
        fputs("option 'purge_delay': 1000\noption 'deprecated_page_reset': 0\n", stderr);
    return 3206;
}
END
    cc -shared -fPIC -o newer.so newer.c
    run -2 brief_churn --allocator=m=./newer.so --allocator-env=m:MIMALLOC_PAGE_RESET=1
    contains "$output" 'The choices are: MIMALLOC_PURGE_DELAY'
}

@test "valid tuning passes in silence" {
    run -0 --separate-stderr brief_churn --allocator=system \
        --variant=jemalloc:MALLOC_CONF=confirm_conf:true \
        --variant=mimalloc:{MIMALLOC_LARGE_OS_PAGES=0,mimalloc_reset_delay=5} \
        --variant=system:{MALLOC_TOP_PAD_=0x1000,GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.pthread.rseq=0} \
        --variant=tcmalloc:TCMALLOC_RELEASE_RATE=2
    # shellcheck disable=SC2154
    equal "$stderr" ''
    equal "$(query r.csv "select count(*) from r where warnings like '%tuning%'")" 0
}

@test "what could not be checked, or is inherited, is said, in the rows too" {
    run -0 variant jemalloc:PYTHONMALLOC=malloc
    contains "$output" 'PYTHONMALLOC=malloc could not be checked'
    equal "$(query r.csv "select allocator from r where warnings like '%doubtful-tuning%'")" \
        jemalloc:PYTHONMALLOC=malloc
    contains "$("$HARNESS" report r.csv)" 'tuning that could not be checked'
    MIMALLOC_NO_SUCH=1 run -0 brief_churn --allocator=mimalloc
    contains "$output" 'the inherited MIMALLOC_NO_SUCH=1 would not tune'
}
