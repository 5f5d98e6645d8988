#!/usr/bin/env bats
# `time` on a program that brings its own allocator.
load ../support/command

try() {
    "$HARNESS" time --rounds=2 --warm-up=0 --csv=r.csv --json=r.json "$@"
}

served() {
    query r.csv "select distinct allocator, allocator_name from r where served_by = allocator_file order by 1" | xargs
}

@test "the others are ranked against the allocator that it links, and serve its operators too" {
    cat >main.cpp <<'END'
#include <malloc.h>
#include <stdio.h>
extern "C" int mallctl(const char *, void *, size_t *, void *, size_t);
int main() {
    mallctl("thread.tcache.flush", 0, 0, 0, 0);
    fprintf(fopen("sizes", "a"), "%zu\n", malloc_usable_size(new char[100]));
}
END
    c++ -o linked main.cpp -l:libjemalloc.so.2
    run -0 try -- ./linked
    equal "$(served)" 'glibc|system mimalloc|mimalloc own-jemalloc|jemalloc tcmalloc|tcmalloc'
    equal "$(grep -c '^104$' sizes)" 2
    contains "$output" 'Speed against own-jemalloc/direct'
    [[ $output == *'What to deploy'*own-jemalloc* ]]
    equal "$(jq '.ranking | length' r.json)" 4
    contains "$(query r.csv "select deploy_env from r where allocator = 'glibc'")" 'LD_PRELOAD=libc.so.6:libstdc++.so.6'
    run -2 try --stats --csv=stats.csv -- ./linked
    contains "${lines[-1]}" 'the program links jemalloc'
    run -0 "$HARNESS" report r.csv --html=r.html
    contains "$(cat r.html)" own-jemalloc/direct
}

@test "output is held against that of the program's own allocator" {
    echo '#include <malloc.h>
          int main(void) { return printf("%d", malloc_usable_size(malloc(100)) == 104) < 0; }' >main.c
    cc -o linked main.c -lmimalloc
    run -1 try --allocator=system -- ./linked
    contains "${lines[-1]}" 'differs from that of every run on own-mimalloc'
}

@test "an allocator that would mix blocks with the program's own is left out, with the reason" {
    echo '#include <stdlib.h>
          void *mallocx(size_t, int);
          int main(void) { free(mallocx(1, 0)); }' >main.c
    cc -fno-builtin -o linked main.c -l:libjemalloc.so.2
    run -2 try --allocator=mimalloc -- ./linked
    contains "${lines[-1]}" "would still call mallocx in libjemalloc.so.2"
    run -2 try -- ./linked
    contains "${lines[-1]}" 'nothing to rank against own-jemalloc'
    run -0 try --variant=jemalloc:MALLOC_CONF=narenas:1 -- ./linked
    contains "$output" "left out: 'glibc' cannot serve"
    equal "$(served)" 'jemalloc:MALLOC_CONF=narenas:1|jemalloc own-jemalloc|jemalloc'
}

@test "an allocator that is built in gives no ranking" {
    run -2 try --allocator=mimalloc -- sh -c "$BUILT/tests/preload/built_in; true"
    contains "${lines[-1]}" "built_in' has jemalloc built in"
    equal "$(jq -c .ranking r.json)" '[]'
}
