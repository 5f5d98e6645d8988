#!/usr/bin/env bats
# Suppressions: those that are written, LeakSanitizer's and Valgrind's.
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
void climb(void) { descend(3); }
void fill(void) { cache = malloc(30); }
int main(int count, char **words) { parse(); descend(count); strdup("a"); fill(); NEW; return 0; }
END
}

@test "the patterns suppress today's leaks, after an edit too, and no new one" {
    legacy
    run -1 "$HARNESS" exec --lost --write-suppressions=known -- ./legacy
    contains "$output" "3 patterns for 'known'"
    equal "$(grep -v '^#' known)" 'leak:libc <- main
leak:malloc <- descend <- main
leak:xmalloc <- make_node <- parse <- main'
    legacy -DNEW='parse()' -include stdio.h -no-pie
    counted --lost --suppressions=known --allocator=mimalloc -- ./legacy a deeper run
    reports '.leaks | [.suppressed_bytes, .reachable_bytes]' '[42,30]'
    for case in '10 render()' '7 malloc(7)' '8 xmalloc(8)' '30 cache=0' '20 climb()' '20 descend(100)'; do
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

# excuses STATUS PROGRAM LINE...
excuses() {
    printf '%s\n' "${@:3}" >rules
    echo "with ${*:3}"
    run "-$1" counted --lost --suppressions=rules -- "$2"
}

# A document and its two pages point to each other. The stray page has the same stack as they do.
documents() {
    gcc -w -g -fno-builtin -o documents -xc - <<'END'
#include <stdlib.h>
void **new_page(void *owner) { void **page = malloc(100); *page = owner; return page; }
void **new_document(void) { return calloc(2, 8); }
void work(int stray) {
    void **pages[3];
    for (int i = 0; i < 2 + stray; i++) pages[i] = new_page(0);
    void **document = new_document();
    for (int i = 0; i < 2; i++) *(void **)(document[i] = pages[i]) = document;
}
void wipe(void) { volatile char dead[4096] = {0}; }
int main(int count, char **words) { work(count > 1); wipe(); }
END
}

@test "a suppressed block excuses what it owns and no more, and each pattern's share is listed" {
    documents
    excuses 0 ./documents leak:new_document leak:idle
    reports '.suppressions | map([.pattern, .blocks, .bytes])' '[["leak:new_document",3,216],["leak:idle",0,0]]'
    run -0 "$HARNESS" report report.json
    contains "$output" $'Excused 216 bytes in 3 blocks: leak:new_document\nExcused nothing: leak:idle'
    run -1 counted --lost --suppressions=rules -- sh -c './documents; ./documents stray; true'
    reports '.leaks | [.bytes, .suppressed_bytes]' '[100,432]'
}

@test "the frames below main excuse nothing, and a pattern for everything is refused" {
    documents
    excuses 1 ./documents leak:start leak:libc.so
    excuses 0 ./documents 'leak:^main$'
    strip documents
    excuses 1 ./documents leak:start leak:libc.so
    for rule in 'leak:*' 'leak:^*$' 'leak:/' 'leak:* <- *' 'misuse:*' $'{\nall\nMemcheck:Leak\n...\nfun:*\n}'; do
        excuses 2 ./documents "$rule"
        contains "$output" 'this matches every stack'
    done
}

@test "Valgrind's entries match from the allocator outwards, and those for other errors are passed over" {
    documents
    other=$'{\n a\n Memcheck:Param\n write(buf)\n fun:*\n}\n{\n b\n Helgrind:Race\n ...\n}'
    for case in '0 fun:calloc fun:new_document fun:work' '0 fun:?alloc obj:*/documents' '0 ... fun:work' \
        '0 fun:calloc ... src:<stdin>:11' '0 ... fun:main fun:(below*' '1 fun:new_document' \
        '1 fun:malloc fun:new_document' '1 fun:calloc fun:work' '1 ... fun:wor' \
        '1 match-leak-kinds:reachable,possible ...' '0 match-leak-kinds:definite fun:malloc' \
        '2 match-leak-kinds:some fun:malloc' '2 function:malloc' '2 fun:malloc {'; do
        read -ra frames <<<"$case"
        excuses "${frames[0]}" ./documents "$other" '{' name Memcheck:Leak "${frames[@]:1}" '}'
    done
}

# With an argument, it has new leaks that a stray wildcard would match.
stars() {
    g++ -w -o stars -xc++ - <<'END'
#include <cstring>
void *volatile last;
struct number { void operator*(int) { last = new int; } void operator-(int) { last = new char[500]; } };
void take(const char *) { last = new char[7]; }
void take(const char *, int *) { last = new char[6000]; }
void copy() { last = strdup("text"); }
int main(int count, char **) { number n; n * 1; take(""); copy(); if (count > 1) n - 1, take("", 0); last = 0; }
END
}

@test "a star in a C++ name is no wildcard, in the last release's file too" {
    stars
    run -1 counted --lost --write-suppressions=known -- ./stars
    for file in known "$ROOT/tests/data/written1.supp"; do
        counted --lost --suppressions="$file" -- ./stars
        reports '[.suppressions[].blocks]' '[1,1,1]'
        run -1 counted --lost --suppressions="$file" -- ./stars more
        reports .leaks.bytes 6500
    done
    excuses 0 ./stars 'leak:* <- number::operator* <- main' 'leak:* <- take(*) <- main' 'leak:* <- c*()'
}

@test "LeakSanitizer's names for new[], for libc's functions and for a closed library match" {
    stars
    for case in '7 operator new[]' '5 ^strdup$' '5 __interceptor_strdup' '0 <unknown module>'; do
        excuses 1 ./stars "leak:${case#* }"
        reports .leaks.suppressed_bytes "${case%% *}"
    done
    excuses 1 ./stars '{' array Memcheck:Leak fun:_Znam fun:_Z4takePKc '}'
    reports .leaks.suppressed_bytes 7
    gcc -w -shared -fPIC -fno-builtin -include stdlib.h -o plugin.so -xc - <<<'__attribute__((constructor)) void start() { malloc(9); }'
    gcc -w -o host -xc - <<<$'#include <dlfcn.h>\nint main(int n) { void *p = dlopen("./plugin.so", RTLD_NOW); return n == 1 && dlclose(p); }'
    excuses 0 ./host 'leak:<unknown module>'
    run -1 counted --lost --suppressions=rules -- ./host keeps it open
}

@test "lines outlast an optimiser's suffixes, and those of the last release still match" {
    for suffix in '' .constprop.0 .part.1.cold; do
        gcc -w -fno-builtin -include stdlib.h -o "copy$suffix" -xc - <<END
void remember(int) __asm__("remember$suffix");
void remember(int depth) { depth ? remember(depth - 1) : malloc(5); }
int main(void) { remember(2); }
END
    done
    run -1 counted --lost --write-suppressions=known -- ./copy.constprop.0
    equal "$(grep -v '^#' known)" 'leak:malloc <- remember <- main'
    for program in ./copy ./copy.part.1.cold; do
        excuses 0 $program "$(<known)"
        excuses 0 $program 'leak:malloc <- remember.constprop.0 <- remember.constprop.0'
        excuses 0 $program 'leak:^remember$'
    done
}
