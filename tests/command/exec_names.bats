#!/usr/bin/env bats
# bats file_tags=plain
# The names in a program's stacks, wherever its compiler left them.
load ../support/exec

FRAMES='[.leaks.groups[0].stack[0,1] | [.function, .line]]'

# build OUTPUT FLAG...
build() {
    cat >source.c <<'END'
#include <stdlib.h>
void *volatile sink;
static inline __attribute__((always_inline)) void inner(void) { sink = calloc(1, 33); }
__attribute__((noinline)) void outer(void)
{
    inner();
}
int main(void) { outer(); return 0; }
END
    gcc -O2 -g "${@:2}" -o "$1" source.c
}

@test "split DWARF has the inlined frames, and without its second file the lines" {
    for version in 4 5; do
        build split -gsplit-dwarf -gdwarf-$version
        run -1 counted --leaks -- ./split
        reports "$FRAMES" '[["inner",3],["outer",6]]'
    done
    rm ./*.dwo
    run -1 counted --leaks -- ./split
    reports '.leaks.groups[0].stack[0] | [.function, .line]' '["outer",3]'
}

@test "a debug link is followed when DEBUGINFOD_URLS is set, but not to another build's file" {
    build linked
    mkdir .debug
    objcopy --only-keep-debug linked .debug/linked.debug
    objcopy --strip-all --add-gnu-debuglink=.debug/linked.debug linked
    export DEBUGINFOD_URLS=file://$PWD/nowhere DEBUGINFOD_CACHE_PATH=$PWD/cache
    run -1 counted --leaks -- ./linked
    reports "$FRAMES" '[["inner",3],["outer",6]]'
    build .debug/linked.debug -O1
    run -1 counted --leaks -- ./linked
    reports '.leaks.groups[0].stack[0].function' null
    [ ! -e cache ]
}

@test "both of Rust's manglings are read" {
    gcc -o mangled -xc - <<'END'
#include <stdlib.h>
void legacy(void) __asm__("_ZN4shop13Cart$LT$T$GT$3add17h0123456789abcdefE");
void newer(void) __asm__("_RNvNtCs1234_4shop4till5total");
void legacy(void) { malloc(1); }
void newer(void) { legacy(); }
int main(void) { newer(); }
END
    run -1 counted --leaks -- ./mangled
    reports '[.leaks.groups[0].stack[0,1].function]' '["shop::Cart<T>::add","shop::till::total"]'
}

@test "a symbol's version is no part of its name" {
    echo 'V1 { global: *; };' >versions
    gcc -shared -fPIC -Wl,--version-script=versions -o versioned.so -xc - <<'END'
#include <stdlib.h>
static void *work(void) { return malloc(1); }
void *inner(void) { return work(); }
__asm__(".symver inner, entry@@V1, remove");
END
    run -1 counted --leaks -- "$PRELOADED/undisturbed" plugins ./versioned.so
    reports '[.leaks.groups[0].stack[0,1].function]' '["work","entry"]'
}

@test "a suppression matches the allocating function, and no other" {
    build plain
    g++ -o object -xc++ - <<<'int main() { new int; }'
    for case in '0 plain ^calloc$' '1 plain ^malloc$' '1 plain memsys' '0 object operator new' '1 object ^malloc$'; do
        read -r expected program pattern <<<"$case"
        echo "leak:$pattern" >rules
        run "-$expected" counted --leaks --suppressions=rules -- "./$program"
    done
}

@test "of an address's symbols the global one names it, and a gap between symbols has no name" {
    gcc -O1 -fno-builtin -o symbols -xc - <<'END'
#include <stdlib.h>
static __attribute__((noinline)) void *hidden(void) { return (char *)malloc(1) + 1; }
void *weak(void) __attribute__((weak, alias("hidden")));
void *strong(void) __attribute__((alias("hidden")));
__attribute__((noinline)) void *removed(void) { return (char *)hidden() + 1; }
int main(void) { return !removed(); }
END
    strip --strip-symbol=removed symbols
    run -1 counted --leaks -- ./symbols
    reports '[.leaks.groups[0].stack[0,1,2].function]' '["strong",null,"main"]'
}
