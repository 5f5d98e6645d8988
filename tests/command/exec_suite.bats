#!/usr/bin/env bats
# `exec` around a whole test suite: leaks by site, the commands that lost them, and --scope.
# shellcheck disable=SC2016 # the programs expand these
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

# One bug, which each test reaches by another stack. A tool of the suite has a leak of its own.
suite() {
    mkdir tests tests-tools
    gcc -w -g -fno-builtin -o tests/check -xc - <<'END'
#include <stdlib.h>
void bug(int size) { malloc(size); }
void first(void) { bug(10); }
void second(void) { bug(20); }
int main(int count, char **words) { if (*words[1] == '1') first(); if (*words[1] == '2') second(); return 0; }
END
    gcc -w -fno-builtin -include stdlib.h -o tests-tools/tool -xc - <<<'int main(int n) { malloc(700); if (n > 1) abort(); return 0; }'
}

@test "one bug is one site, which names the commands that lost its blocks" {
    suite
    run -1 counted --lost -- sh -c 'tests/check 1; tests/check 1; tests/check "2 b"; tests/check good; true'
    contains "$output" '40 bytes in 3 blocks, lost'
    contains "$output" 'the largest of 2 stacks to this site'
    contains "$output" $'  In: tests/check 1\n  In: tests/check \'2 b\'\n'
    lacks "$output" 'check good'
    reports '[.leaks.groups[] | select(.kind == "lost") | .commands] | sort' \
        "[[\"tests/check '2 b'\"],[\"tests/check 1\"]]"
    reports '[.leaks.sites[] | select(.kind == "lost") | .site.function, .bytes, .stacks]' '["bug",40,2]'
    run -1 "$HARNESS" report report.json
    contains "$output" 'In: tests/check 1'
    run -1 counted --lost --top=0 -- sh -c 'tests/check 1; tests/check 2; true'
    contains "$output" '10 bytes in 1 block, lost'
}

@test "--scope judges only the programs under it" {
    suite
    script='tests-tools/tool; tests-tools/tool crashes; tests/check $1; true'
    cp "$PRELOADED/static" tests-tools/static
    run -0 counted --lost --scope=tests -- sh -c "$script" true good
    contains "${lines[-1]}" 'in 1 process'
    run -0 "$HARNESS" report report.json
    run -1 counted --lost --scope=tests -- sh -c "$script" true 1
    reports .leaks.bytes 10
    run -1 counted --lost --scope=tests --scope=tests-tools/tool -- sh -c "$script" true good
    reports '[.leaks.bytes, .problems[].kind]' '[700,"crash"]'
    run -2 counted --lost --scope=tests -- sh -c 'tests/check good; tests/../tests-tools/static; true'
}

@test "a wrapper that outlives the program may yet start a test, so it is no pass" {
    suite
    gcc -w -static -include fcntl.h -include unistd.h -o tests-tools/waits -xc - <<<'int main(void) { close(open("started", 1)); pause(); }'
    mkfifo started
    for wrapper in '(: >started; exec sleep 60)' "$PWD/tests-tools/waits"; do
        run -2 counted --lost --scope=tests -- \
            sh -c "tests/check good; $wrapper >/dev/null 2>&1 3>&- & echo \$! >pid; cat started"
        kill "$(<pid)" || true
        contains "${lines[-1]}" 'outlived the program'
    done
    run -1 counted --lost --scope=tests --wait -- sh -c 'tests/check good; (sleep 0.1; tests/check 1) &'
    counted_until 'any(.processes[]; .command[0] == "tests/check" and .end == "exit")' \
        --lost --scope=tests -- sh -c 'tests/check good; "$PWD/tests-tools/waits"; true'
    equal "$status" 0
}

@test "a scope that holds no program is no pass" {
    mkdir empty
    run -2 counted --lost --scope=empty -- true
    contains "${lines[-1]}" 'no program under'
    run -2 counted --lost --scope=missing -- touch ran
    contains "$output" "cannot find 'missing'"
    [[ ! -e ran ]]
}
