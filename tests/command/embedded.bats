#!/usr/bin/env bats
# The installed library inside other people's processes: their malloc, their plug-ins, their compiler.
# bats file_tags=plain
load ../support/command
load ../support/installed

SOURCES=$ROOT/tests/embedded

setup_file() {
    install_with install-library
    export LEAKER=$BATS_FILE_TMPDIR/leaker
    link_with memsys cc -g -O1 "$SOURCES/leaker.c" -o "$LEAKER"
    link_with memsys cc -fno-pie -no-pie "$SOURCES/leaker.c" -o "$LEAKER-fixed"
}

@test "small numbers hide no leak from the library's scan of a program at a fixed address" {
    cat >numbers.c <<'END'
#include <memsys.h>
#include <stdlib.h>
enum { STEP = 1 << 14, NUMBERS = 1 << 17 };
static volatile uint64_t numbers[NUMBERS];
static void *volatile block;
static void lose(void) { block = memsys_alloc(STEP); block = memsys_alloc(8); }
int main(int count, char **arguments)
{
    if (count > 1) block = malloc(1);
    memsys_track_start_lost();
    for (uint64_t i = 0; i < NUMBERS; i++) numbers[i] = i * STEP;
    lose();
    memsys_status status = memsys_track_report_lost(0, stdout);
    puts(memsys_last_error());
    return status == MEMSYS_OK ? 0 : status == MEMSYS_LEAKED ? 1 : 2;
}
END
    link_with memsys cc -fno-pie -no-pie numbers.c -o numbers
    run -1 ./numbers
    contains "$output" '16384 bytes in 1 block, lost'
    run -2 ./numbers after_malloc
    contains "$output" 'link it with -pie'
    link_with memsys cc -fpie -pie numbers.c -o numbers
    run -1 ./numbers after_malloc
}

@test "memsys starts on the process's malloc, and system is glibc all the same" {
    for program in "$LEAKER" "$LEAKER-fixed"; do
        [[ $("$program") == 'system in '*/libc.so.6';'* ]]
        [[ $(MEMSYS_BACKEND=process "$program") == 'system in '* ]]
        for file in libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
            [[ $(LD_PRELOAD=$file "$program") == "process in "*"/$file; system in "*/libc.so.6 ]]
        done
    done
}

@test "so exec --leaks sees its blocks, and AddressSanitizer their overruns" {
    run -1 "$HARNESS" exec --leaks --json=leaks.json -- "$LEAKER"
    equal "$(jq -c '[.leaks.groups[] | [.blocks, .bytes]]' leaks.json)" '[[1000,100000]]'
    link_with memsys cc -fsanitize=address "$SOURCES/leaker.c" -o leaker
    run ! ./leaker overrun
    contains "$output" heap-buffer-overflow
}

@test "MEMSYS_BACKEND chooses before the first allocation, and a bad one is explained" {
    contains "$(MEMSYS_BACKEND=mimalloc "$LEAKER")" 'mimalloc in '
    [[ $(MEMSYS_BACKEND=system LD_PRELOAD=libjemalloc.so.2 "$LEAKER") == 'system in '* ]]
    MEMSYS_BACKEND=nonesuch run -0 "$LEAKER"
    contains "$output" "MEMSYS_BACKEND is ignored, and the backend is system: unknown allocator 'nonesuch'"
    GLIBC_TUNABLES='' MEMSYS_BACKEND=jemalloc run -0 "$LEAKER"
    contains "$output" glibc.rtld.optional_static_tls
    contains "$(GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384 MEMSYS_BACKEND=jemalloc "$LEAKER")" \
        'jemalloc in '
}

@test "a plug-in with its own copy keeps its own balance, and survives dlclose" {
    link_with memsys cc "$SOURCES/host.c" -o host
    for flag in -DMEMSYS_STATIC -O0 -O2; do
        link_with '--static memsys' cc -shared -fPIC "$flag" "$SOURCES/plugin.c" -o plugin.so
        run -0 ./host ./plugin.so
        equal "${lines[-1]}" 'plug-in 2, host 0'
    contains "$output" 'Not freed: 20 bytes in 2 blocks'
    done
}

@test "a plug-in on the shared library shares the host's balance, also one that the host exports" {
    link_with memsys cc -shared -fPIC -O2 "$SOURCES/plugin.c" -o plugin.so
    link_with memsys cc "$SOURCES/host.c" -o host
    equal "$(./host ./plugin.so)" 'plug-in 2, host 2'
    cc -rdynamic -I"$INSTALLED/include" "$SOURCES/host.c" -o host \
        -Wl,--whole-archive "$INSTALLED/lib/libmemsys.a" -Wl,--no-whole-archive
    equal "$(./host ./plugin.so)" 'plug-in 2, host 2'
}

@test "the compiler knows the version, and the size of a block" {
    cat >sizes.c <<'END'
#include <memsys.h>
#if MEMSYS_VERSION_NUMBER < 100
#error too old
#endif
#define SIZE(call) ({ void *block = call; (int)__builtin_object_size(block, 0); })
int main(void)
{
    printf("%d.%d.%d %d %d %d %d %d\n", MEMSYS_VERSION_MAJOR, MEMSYS_VERSION_MINOR,
           MEMSYS_VERSION_PATCH, SIZE(memsys_alloc(10)), SIZE(memsys_alloc_zeroed(4, 5)),
           SIZE(memsys_tagged_alloc_aligned(0, 64, 30)), SIZE(memsys_realloc(NULL, 0, 40)),
           SIZE(memsys_unsized_malloc(50)));
}
END
    link_with memsys cc -O2 sizes.c -o sizes
    equal "$(./sizes)" "$(pkg-config --modversion memsys) 10 20 30 40 -1"
}

@test "the tables of a program's own memsys do not keep its lost blocks reachable" {
    cat >tracks.c <<'END'
#include <memsys.h>
void *volatile last;
int main(int count, char **arguments) {
    if (count > 1) (*arguments[1] == 'l' ? memsys_track_start_lost : memsys_track_start)();
    memsys_free(memsys_alloc(24), 24);
    for (int i = 0; i < 4; i++) last = memsys_alloc(40);
}
END
    for library in memsys '--static memsys'; do
        link_with "$library" cc tracks.c -o tracks
        for way in './tracks lost' './tracks all' 'env MEMSYS_DEBUG=1 ./tracks'; do
            # shellcheck disable=SC2086 # several words
            run -1 "$HARNESS" exec --lost --json=lost.json -- $way
            equal "$way $(jq .leaks.blocks lost.json)" "$way 3"
        done
    done
}
