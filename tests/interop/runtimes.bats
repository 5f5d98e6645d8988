#!/usr/bin/env bats
# The examples, built against an installed copy and run on the real Lua, CPython, Rust and CMake.
# shellcheck disable=SC2154 # bats sets $stderr
load ../support/command
load ../support/installed

setup_file() {
    install_with install-library
    export LUA=$BATS_FILE_TMPDIR/lua PYTHON=$BATS_FILE_TMPDIR/python
    link_with 'memsys lua5.4' cc -O2 -g -Wall -Wextra -Werror "$ROOT/examples/lua.c" -o "$LUA"
    link_with 'memsys python3-embed' cc -O2 -g -Wall -Werror "$ROOT/examples/python.c" -o "$PYTHON"
}

@test "Lua and its state's tag agree to the byte, in more states than there are tags" {
    echo 'kept = {} for i = 1, 200 do kept[i] = {tostring(i)} end' >small.lua
    local scripts
    mapfile -t scripts < <(yes small.lua | head -300)
    MEMSYS_DEBUG=1 run -0 "$LUA" "${scripts[@]}"
    equal "$(grep -Ec '^small.lua: ([0-9]+) bytes live \(\1 by Lua\)' <<<"$output")" 300
}

@test "Lua's profile shows its functions, its coroutines and their state" {
    cat >work.lua <<'END'
local function make_rows()
    local rows = {}
    for i = 1, 100000 do rows[i] = i end
end
local function deep(n) return n > 0 and 1 + deep(n - 1) or 0 end
for _ = 1, 3 do assert(coroutine.resume(coroutine.create(function() make_rows() end))) end
deep(5000)
END
    # Debug mode overwrites the old stack, so a look at one that has moved would crash.
    MEMSYS_DEBUG=1 run -0 "$LUA" work.lua
    contains "${lines[2]}" 'make_rows at work.lua:3'
    lacks "${lines[2]}" 100.0%
    run -0 go tool pprof -tags lua.pb.gz
    contains "$output" 'state 1'
    [ "$(sed -n '/task:/,/^$/p' <<<"$output" | grep -c '%): ')" -ge 2 ]
    contains "$(go tool pprof -top -lines lua.pb.gz)" 'make_rows work.lua:3'
}

@test "CPython runs on it with threads, and its profile shows Python's functions" {
    cat >work.py <<'END'
import json, threading
def make_rows() -> list[bytes]:
    return [bytes(10_000) for _ in range(10_000)]
thread = threading.Thread(target=lambda: print(len(make_rows())))
thread.start()
thread.join()
print(json.loads(json.dumps({"a": [1] * 3})))
END
    for setting in MEMSYS_DEBUG=1 MEMSYS_BACKEND=mimalloc; do
        run -0 --separate-stderr env "$setting" MEMSYS_DUMP=stderr "$PYTHON" work.py
        equal "$output" $'10000\n{\'a\': [1, 1, 1]}'
        [[ $(sed -n 2p <<<"$stderr") =~ ' '[89][0-9].[0-9]%.*' at '.*work.py:3$ ]]
        [ "$(awk '$1 == "tag.object.peak_live_bytes" { print $2 }' <<<"$stderr")" -gt 100000000 ]
    done
}

@test "Rust allocates through it, on the backend that MEMSYS_BACKEND names" {
    rustc -O -D warnings "$ROOT/examples/global_allocator.rs" -L "$INSTALLED/lib" \
        -C link-arg=-Wl,-rpath,"$INSTALLED/lib"
    for backend in system mimalloc tcmalloc; do
        for debug in 0 1; do
            MEMSYS_DEBUG=$debug MEMSYS_BACKEND=$backend run -0 ./global_allocator
            equal "$output" "backend: $backend"$'\nsum: 499500\nblocks held: 101\nboxes: 100'
        done
    done
}

@test "CMake finds the package where it was moved to, and builds the C++ memory resource" {
    cp -a "$INSTALLED" moved
    cmake -S "$ROOT/examples" -B built -DCMAKE_PREFIX_PATH="$PWD/moved"
    cmake --build built
    MEMSYS_DEBUG=1 run -0 built/memory_resource
    equal "$output" $'counters: 128000 bytes, misaligned by 0\nnames: 200 blocks\npeak: 128000 bytes'
    contains "$(ldd built/memory_resource)" "$PWD/moved/lib/libmemsys.so.1"
    contains "$(built/runtime)" 'arrays dropped: 10'
    lacks "$(readelf -d built/runtime)" libmemsys

    printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(later NONE)' \
        'find_package(memsys 99 REQUIRED)' >CMakeLists.txt
    run ! cmake -S . -B later -DCMAKE_PREFIX_PATH="$PWD/moved"
    contains "$output" 'requested version "99"'
}
