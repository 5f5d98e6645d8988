#!/usr/bin/env bats
# The inlined hot path on other processors than the builder's, under QEMU.
load ../support/command

# counts_rightly COMPILER LIBRARY_FOLDER EMULATOR...
counts_rightly() {
    local build
    read -ra build <<<"$1"
    build+=(-O2 -pthread -I"$ROOT/allocators/include" "$ROOT/tests/embedded/fiber.c")
    "${build[@]}" -DMEMSYS_STATIC "$2/libmemsys.a" -o static
    "${build[@]}" -L"$2" -lmemsys -Wl,-rpath,"$2" -o shared
    for program in static shared; do
        run -0 "${@:3}" "./$program"
        equal "$output" '1024 allocs, 1024 frees: 2 1 2 4 8 16 32 64 128 256 511 0
1024 allocs, 1024 frees: 0 0 0 0 0 0 0 0 0 0 1 1023
scope: 2048 allocs, 2096128 bytes'
    done
}

@test "on this processor, a fiber that moves counts on the thread that runs it" {
    counts_rightly cc "$BUILT/lib" env
    counts_rightly clang "$BUILT/lib" env
}

@test "and on an old one, which on x86-64 runs lzcnt as bsr" {
    local cpu=max
    [ "$(uname -m)" != x86_64 ] || cpu=Nehalem
    counts_rightly cc "$BUILT/lib" "qemu-$(uname -m)" -cpu "$cpu"
}

@test "and on AArch64, whose compilers keep the thread pointer across calls" {
    make -C "$ROOT" -j2 BUILD="$PWD/built" CC=aarch64-linux-gnu-gcc CFLAGS=-O1 DEMANGLE=0 library
    counts_rightly aarch64-linux-gnu-gcc "$PWD/built/lib" qemu-aarch64 -L /usr/aarch64-linux-gnu
}

@test "and with the assembler's Intel syntax" {
    for compiler in cc clang; do
        [ "$(uname -m)" != x86_64 ] || compiler+=' -masm=intel'
        counts_rightly "$compiler" "$BUILT/lib" env
    done
}
