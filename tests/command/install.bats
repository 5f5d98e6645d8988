#!/usr/bin/env bats
# make install, uninstall and dist, and the examples built against the installed copy.
# bats file_tags=plain

load ../support/command
load ../support/installed

setup_file() {
    install_with install
}

# build_example NAME COMPILER [FLAG...]: makes ./NAME, linked with the shared library.
build_example() {
    link_with 'memsys sqlite3' "${@:2}" -Wall -Wextra -Wpedantic -Werror "$ROOT/examples/$1.c" -o "$1"
}

RUNTIME_OUTPUT='arrays live: 1
request: 10 objects, 11 allocations, 1180 bytes
arrays dropped: 10'

@test "the runtime example builds and runs from C and from C++" {
    build_example runtime cc -std=c99 -O2
    equal "$(./runtime)" "$RUNTIME_OUTPUT"
    contains "$(readelf -d runtime)" "[libmemsys.so.1]"
    build_example runtime g++ -x c++ -std=c++11 -O2
    equal "$(MEMSYS_DEBUG=1 ./runtime)" "$RUNTIME_OUTPUT"
}

@test "and with the static library and the inlined hot path" {
    for language in c c++; do
        link_with '--static memsys' cc -O1 -Wall -Wextra -Werror -DMEMSYS_STATIC -x "$language" \
            "$ROOT/examples/runtime.c" -o runtime
        equal "$(./runtime)" "$RUNTIME_OUTPUT"
        lacks "$(readelf -d runtime)" libmemsys
    done
}

@test "SQLite runs on memsys, and agrees with it about live bytes" {
    build_example sqlite g++ -x c++
    build_example sqlite cc
    for setting in system:0 jemalloc:0 mimalloc:0 tcmalloc:0 tbbmalloc:0 system:1; do
        run -0 env MEMSYS_DEBUG="${setting#*:}" ./sqlite "${setting%:*}"
        contains "$output" "sum: 12502500"
        contains "$output" "blocks left: 0"
        local bytes
        bytes=$(sed -n 's/^live bytes by memsys: //p' <<<"$output")
        [ "$bytes" -gt 50000 ]
        contains "$output" "live bytes by SQLite: $bytes"$'\n'
    done
}

@test "the installed harness runs a workload built against the installed headers" {
    # shellcheck disable=SC2046 # the flags are words
    cc -O2 -std=c11 -Wall -Wextra -Wpedantic -Werror -shared -fPIC "$ROOT/examples/workload.c" \
        -o libqueue.so $(pkg-config --cflags memsys)
    HARNESS=$INSTALLED/bin/memsys-harness run -0 brief --workload=./libqueue.so --allocator=system --threads=1
    equal "$(query r.csv "select distinct workload, status from r")" 'queue|ok'
}

@test "the library needs libc alone and exports only its own names" {
    equal "$(readelf -d "$INSTALLED/lib/libmemsys.so" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p')" libc.so.6
    equal "$(nm -D --defined-only "$INSTALLED/lib/libmemsys.so" | grep -v ' memsys_')" ""
    equal "$(nm -g --defined-only "$INSTALLED/lib/libmemsys.a" | grep -Ev ' memsys_|:$|^$')" ""
}

@test "the installed harness and memsys.pc have the same version" {
    run -0 "$INSTALLED/bin/memsys-harness" --version
    contains "$output" "$(pkg-config --modversion memsys)"
}

@test "DESTDIR stages the files, and uninstall takes away those and no others" {
    local stage="$PWD/it's staged"
    project_make install DESTDIR="$stage" PREFIX='/opt/my tools'
    [ -x "$stage/opt/my tools/bin/memsys-harness" ]
    contains "$(PKG_CONFIG_PATH="$stage/opt/my tools/lib/pkgconfig" pkg-config --cflags memsys)" \
        '-I/opt/my\ tools/include'
    touch "$stage/opt/my tools/lib/libother.so"
    project_make uninstall DESTDIR="$stage" PREFIX='/opt/my tools'
    equal "$(find "$stage" \( ! -type d -o -name '*memsys*' \) -printf %f)" libother.so
}

@test "a relative PREFIX is refused" {
    run -2 project_make install DESTDIR="$PWD/" PREFIX=here
    contains "$output" "PREFIX must be an absolute path"
    [ ! -e here ]
}

# tests/interop/dist.bats builds the whole archive.
@test "the library builds from the source archive, here with the statistics compiled out" {
    tar -xf "$ROOT/$(project_make dist)"
    make -C memsys-*/ -j2 install-library BUILD=build STATS=0 CFLAGS=-O0 PREFIX="$PWD/bare"
    PKG_CONFIG_PATH=$PWD/bare/lib/pkgconfig build_example runtime cc
    equal "$(MEMSYS_STATS=1 ./runtime)" $'arrays live: 1\narrays dropped: 10'
}

@test "the man page and the completion are installed, unless no harness can write them" {
    contains "$(head -1 "$INSTALLED/share/man/man1/memsys-harness.1")" ".TH MEMSYS"
    bash -c 'source "$1"; complete -p memsys-harness' bash \
        "$INSTALLED/share/bash-completion/completions/memsys-harness"
    project_make install PREFIX="$PWD/bare" MANUAL_FROM=
    [ -x bare/bin/memsys-harness ]
    [ ! -e bare/share/man ]
}
