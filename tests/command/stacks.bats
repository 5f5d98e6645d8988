#!/usr/bin/env bats
# Leak reports and profiles of programs that embed memsys, however they were built.
# shellcheck disable=SC2154 # bats sets $stderr
load ../support/command
load ../support/sites

# compile COMPILER ARGUMENTS...: links against the shared library.
compile() {
    "$@" -D_GNU_SOURCE -I"$ROOT/allocators/include" -L"$BUILT/lib" -Wl,-rpath,"$BUILT/lib" -lmemsys
}

# without LIBRARY COMMAND...: the loader finds an empty file in its place.
without() {
    touch "$1"
    LD_LIBRARY_PATH=$PWD "${@:2}"
}

expect_sites() {
    contains "$1" "#0 leak_buffer at $(site buffer)"
    contains "$1" "#0 leak_table at $(site table)"
    contains "$1" "120 bytes in 3 blocks"
    contains "$1" "#0 make_node at $(site node) (inlined)
    #1 leak_nodes at $(site nodes)"
    lacks "$1" " memsys_"
}

@test "leaks are grouped by stack, largest first, with inlined frames and none of memsys's" {
    run -1 --separate-stderr "$PROGRAMS/sites" leaks
    expect_sites "$output"
    equal "$(grep -o '^[0-9]* bytes' <<<"$output" | xargs)" '5000 bytes 300 bytes 120 bytes'
    equal "${lines[-1]}" 'Not freed: 5420 bytes in 5 blocks.'
}

@test "MEMSYS_SUPPRESSIONS hides leaks, and a bad file is an error" {
    printf '# kept on purpose\nleak:make_node\n' >some
    MEMSYS_SUPPRESSIONS=some run -1 "$PROGRAMS/sites" leaks
    lacks "$output" make_node
    contains "$output" 'Suppressed: 120 bytes in 3 blocks.'
    echo 'leak:^leak_*' >all
    MEMSYS_SUPPRESSIONS=all run -0 "$PROGRAMS/sites" leaks
    equal "$output" ''
    echo 'make_node' >bad
    MEMSYS_SUPPRESSIONS=bad run -2 "$PROGRAMS/sites" leaks
    contains "$output" 'bad, line 1: expected leak:PATTERN'
}

@test "a refused swap lists the live blocks, and not again at once" {
    run -0 --separate-stderr "$PROGRAMS/sites" swap
    expect_sites "$stderr"
    equal "$(grep -c 'the swap was refused' <<<"$stderr")" 1
}

@test "the unwinder keeps no descriptor, and touches none of the program's" {
    echo data >input
    run -0 "$PROGRAMS/sites" reopen
    equal "$output" 'first 3, read 0, written 0'
}

# bats test_tags=plain
@test "a static program has its stacks, with or without an index of its unwind tables" {
    for index in --eh-frame-hdr --no-eh-frame-hdr; do
        gcc -g -static -Wl,"$index" -D_GNU_SOURCE -DMEMSYS_STATIC -I"$ROOT/allocators/include" \
            -o static "$ROOT/tests/programs/sites.c" "$BUILT/lib/libmemsys.a" 2>warnings
        run -1 without libdw.so.1 ./static leaks
        contains "$(grep -o 'static+0x.*' <<<"$output" | cut -d+ -f2 | addr2line -ie static)" \
            "$(site table)"
    done
}

# bats test_tags=plain
@test "without libdw, frames are module and offset" {
    run -1 without libdw.so.1 "$PROGRAMS/sites" leaks
    contains "$output" "#0 ?? in $PROGRAMS/sites+0x"
    contains "$output" 'apt-get install libdw1'
}

# bats test_tags=plain
@test "stripped code gives offsets that addr2line resolves, and a debug link gives names" {
    strip -o stripped "$PROGRAMS/sites"
    run -1 ./stripped leaks
    lacks "$output" leak_table
    contains "$(grep -o 'stripped+0x.*' <<<"$output" | cut -d+ -f2 | addr2line -ie "$PROGRAMS/sites")" \
        "$(site table)"
    objcopy --only-keep-debug "$PROGRAMS/sites" stripped.debug
    objcopy --add-gnu-debuglink=stripped.debug stripped
    run -1 ./stripped leaks
    expect_sites "$output"
}

# bats test_tags=plain
@test "a program without debug information, at a fixed address, gives function names" {
    compile gcc -no-pie -o bare "$ROOT/tests/programs/sites.c"
    run -1 ./bare leaks
    contains "$output" "#0 leak_table in $PWD/bare+0x"
}

# bats test_tags=plain
@test "C++ names are demangled, in lambdas too, and exceptions still work" {
    cat >shapes.cpp <<'END'
#include <memsys.h>
void *volatile kept;
namespace shapes {
template <class T> struct box {
    __attribute__((always_inline)) static void fill(int n) { kept = memsys_alloc(n * sizeof(T)); }
};
}
__attribute__((noinline)) static void build(const char *)
{
    auto make = []() __attribute__((noinline)) { shapes::box<long>::fill(2); };
    make();
    [](int n) __attribute__((always_inline)) { kept = memsys_alloc(n); }(3);
    throw 1;
}
int main(int, char **arguments)
{
    memsys_track_start();
    try { build(arguments[0]); } catch (int) { return memsys_track_report(0, stdout) == MEMSYS_LEAKED; }
}
END
    compile g++ -O1 -g -o shapes shapes.cpp
    run -1 ./shapes
    contains "$output" "#0 shapes::box<>::fill(int) at "
    contains "$output" "shapes.cpp:5 (inlined)
    #1 build(char const*)::{lambda()#1}::operator()() const"
    contains "$output" "#2 build(char const*)"
    contains "$output" "shapes.cpp:12 (inlined)"
}

# bats test_tags=plain
@test "a leak in a library is named after the library was closed and another took its place" {
    for name in first second; do
        printf '#include <memsys.h>\nvoid *kept;\nvoid %s(void) { kept = memsys_alloc(%d); }\n' \
            "$name" "${#name}" >"$name.c"
        compile gcc -g -shared -fPIC -o "$name.so" "$name.c"
    done
    cat >host.c <<'END'
#include <dlfcn.h>
#include <memsys.h>
#include <unistd.h>
static void use(const char *file, const char *name)
{
    void *library = dlopen(file, RTLD_NOW);
    ((void (*)(void))dlsym(library, name))();
    dlclose(library);
}
int main(void)
{
    memsys_track_start();
    use("./first.so", "first");
    use("./second.so", "second");
    return chdir("/") || memsys_track_report(0, stdout) != MEMSYS_LEAKED;
}
END
    compile gcc -g -o host host.c
    run -0 ./host
    [[ $output =~ 6\ bytes.*\#0\ second\ at\ [^\ ]*second.c:3.*5\ bytes.*\#0\ first\ at\ [^\ ]*first.c:3 ]]
}

@test "folded stacks run from the root, and the top table has both allocated and live" {
    "$PROGRAMS/sites" all folded all.folded
    contains "$(cat all.folded)" ';main;churn_small 20000000'
    "$PROGRAMS/sites" all folded-live live.folded
    equal "$(sed 's/.*;main;//' live.folded)" 'keep_large 5000000'
    run -0 "$PROGRAMS/sites" all top /dev/stdout
    equal "$(xargs <<<"${lines[1]}")" "19.1 MiB 80.0% 20000 0 B 20000 churn_small at $(site small)"
    equal "$(xargs <<<"${lines[2]}")" "4.8 MiB 20.0% 1000 4.8 MiB 1000 keep_large at $(site large)"
}

@test "saving follows a link, leaves no draft, and names a path that cannot be written" {
    mkdir out
    echo old >out/real
    ln -s real out/link
    "$PROGRAMS/sites" bytes pprof out/link
    gzip -t <out/real
    equal "$(echo out/*)" 'out/link out/real'
    run -2 "$PROGRAMS/sites" bytes pprof missing/profile
    contains "$output" 'cannot write missing/profile: No such file'
    run -2 "$PROGRAMS/sites" bytes pprof /dev/full
    contains "$output" 'No space left'
}
