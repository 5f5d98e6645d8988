#!/usr/bin/env bats
# --write-suppressions, and the patterns with arrows that it writes.
# shellcheck source=tests/support/reach.bash
source "$BATS_TEST_DIRNAME/../support/reach.bash"

# legacy [GCC OPTION]...: NEW is a statement that a later version adds to main.
legacy() {
    gcc -w -g -fno-builtin -DNEW= -o legacy -xc - "$@" <<'END'
#include <stdlib.h>
#include <string.h>
void *cache;
void *xmalloc(size_t size) { return malloc(size); }
void make_node(void) { xmalloc(10); }
void parse(void) { make_node(); }
void render(void) { make_node(); }
void descend(int depth) { depth ? descend(depth - 1) : malloc(20); }
void fill(void) { cache = malloc(30); }
int main(int count, char **words) { parse(); descend(count); strdup("a"); fill(); NEW; return 0; }
END
}

@test "the patterns suppress today's leaks, after an edit too, and no new one" {
    legacy
    run -1 "$HARNESS" exec --lost --write-suppressions=known -- ./legacy
    contains "$output" "3 patterns for 'known'"
    equal "$(grep -v '^#' known)" 'leak:libc <- main
leak:malloc <- descend <- descend
leak:xmalloc <- make_node <- parse <- main'
    legacy -DNEW='parse()' -include stdio.h -no-pie
    counted --lost --suppressions=known --allocator=mimalloc -- ./legacy a deeper run
    reports '.leaks | [.suppressed_bytes, .reachable_bytes]' '[42,30]'
    for case in '10 render()' '7 malloc(7)' '8 xmalloc(8)' '30 cache=0' '20 descend(0)'; do
        legacy -DNEW="${case#* }"
        run -1 counted --lost --suppressions=known -- ./legacy
        reports .leaks.bytes "${case% *}"
    done
}

@test "they are for what is charged: with --leaks all, and beside others the rest" {
    legacy
    run -1 counted --leaks --write-suppressions=all -- ./legacy
    contains "$(<all)" 'leak:malloc <- fill <- main'
    counted --leaks --suppressions=all -- ./legacy
    printf 'leak:* <- make_* <- parse\nleak:descend\nleak:malloc <- ill\nleak:fill <- main\n' >some
    run -1 counted --leaks --suppressions=some --write-suppressions=rest -- ./legacy
    equal "$(grep -v '^#' rest)" $'leak:libc <- main\nleak:malloc <- fill <- main'
    counted --leaks --suppressions=all --write-suppressions=none -- ./legacy
    equal "$(grep -c leak: none)" 0
}

@test "code without symbols is suppressed by its offset, and not as a whole" {
    legacy -s -DNEW='if (count > 1) render()'
    mv legacy $'odd <- \nname'
    run -1 counted --lost --write-suppressions=known -- ./odd*
    contains "$output" 'holds for this build alone'
    counted --lost --suppressions=known -- ./odd*
    run -1 counted --lost --suppressions=known -- ./odd* more
    reports '[.leaks.groups[] | select(.kind == "lost" and .bytes == 10)] | length' 1
}

@test "no file is replaced after a run that was not judged, or by mistake" {
    echo leak:old >known
    run -2 counted --lost --write-suppressions=known -- "$REACH" killed
    contains "$output" "'known' is not written: the run was not whole"
    run -2 counted --lost --suppressions=known --write-suppressions=known -- true
    run -2 counted --write-suppressions=known -- true
    contains "$output" 'are for --leaks and --lost'
    equal "$(<known)" leak:old
    echo "leak:a$(printf ' <- a%.0s' {1..13})" >long
    run -2 counted --lost --suppressions=long -- true
    contains "$output" 'line 1: more than 12 arrows'
}
