#!/usr/bin/env bats
# Bad frees under `exec`, and what --debug adds.
# shellcheck disable=SC2016 # the programs expand these
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

MISUSES=$PRELOADED/misuses
STORY='[.misuse[] | .kind, (.stack, .allocated, .freed | .[0].function // "-")] | join(" ")'

# tells WAY STORY OPTION...
tells() {
    run -1 counted "${@:3}" -- "$MISUSES" "$1" ${IN_CHILD:+child}
    equal "$1: $(jq -r "$STORY" report.json)" "$1: $2"
    contains "${lines[-1]}" 'misuse: '
}

@test "each bad free fails, with where it happened, was allocated and was freed" {
    for way in double double_large double_across; do
        tells $way 'double free bad_free by_malloc first_free' --lost
    done
    tells realloc_freed 'double free bad_realloc by_malloc first_free' --lost
    tells static 'invalid free bad_free - -' --lost
    tells interior 'invalid free bad_free by_malloc -' --lost
    contains "$output" 'at offset 32 in a block of 400 bytes'
    tells new_delete_array 'mismatched free bad_delete_array by_new -' --lost
    tells counted_delete 'mismatched free bad_delete by_new_counted -' --lost
    tells counted_interior 'invalid free bad_delete by_new_counted -' --lost
    tells new_free 'mismatched free bad_free by_new -' --lost
    tells new_realloc 'mismatched free bad_realloc by_new_array -' --lost
    tells malloc_delete 'mismatched free bad_delete by_malloc -' --lost
    contains "$output" 'a block from malloc was given to delete'
}

# bats test_tags=plain
@test "it is the same on every allocator, and good pairs pass" {
    for allocator in $(four_allocators); do
        tells double 'double free bad_free by_malloc first_free' --lost --allocator="$allocator"
        tells array_delete 'mismatched free bad_delete by_new_array -' --leaks --allocator="$allocator"
        counted --lost --debug --allocator="$allocator" -- "$MISUSES" none
        reports .misuse '[]'
    done
}

@test "a second free is not taken for that of a newer block, whatever its size" {
    for mode in --lost --leaks --debug; do
        run -1 counted $mode -- "$MISUSES" double_reused
        reports '[(.misuse | map(.kind) | unique), (.misuse | map(.count) | add)]' '[["double free"],3]'
    done
}

@test "a watch fails on the misuse that it sees, and does not pass what it could have missed" {
    run -1 counted --watch=1s -- "$MISUSES" double_at_once
    contains "${lines[-1]}" 'misuse: double free'
    run -2 counted --watch=1s --junit=claims.xml -- "$MISUSES" double
    contains "$(<claims.xml)" 'name="balance"'
    lacks "$(<claims.xml)" 'name="misuse"'
    run -1 counted --watch=1s --lost -- "$MISUSES" double_reused
    reports '.misuse | map(.count) | add' 3
    run -1 counted --watch=1s --lost -- "$PRELOADED/losses" lose_at_reused_address
    reports '.leaks.lost_bytes' 1048624
}

@test "--debug checks before an exec, and does not pass a process that missed its last check" {
    tells overrun_exec 'overrun by_malloc by_malloc -' --debug
    counted --debug -- sh -c '"$0" none; exec "$0" none' "$MISUSES"
    run -2 counted --debug -- "$MISUSES" bare_exit
    contains "${lines[-1]}" 'missed the last check'
    run -2 counted --debug --lost -- "$MISUSES" bare_exit
    reports .misuse_incomplete true
    run -2 counted --debug -- sh -c '"$0" killed; true' "$MISUSES"
    contains "${lines[-1]}" 'missed the last check'
}

@test "a forked child tells a bad free from that of an inherited block" {
    counted --lost -- "$MISUSES" none child
    counted --debug -- "$MISUSES" none child
    IN_CHILD=1 tells double 'double free bad_free by_malloc first_free' --lost
    tells double_across_fork 'double free bad_free - -' --lost
    IN_CHILD=1 tells interior 'invalid free bad_free by_malloc -' --lost
    IN_CHILD=1 tells static 'invalid free bad_free - -' --debug
}

@test "one bug is one finding with its count and commands, in a saved report too" {
    run -1 "$HARNESS" exec --leaks --json=report.json --html=page.html -- \
        sh -c '"$0" double_at_once; "$0" double_at_once child; true' "$MISUSES"
    reports '[.misuse[] | .count, (.commands | map(sub(".*/"; "")))]' \
        '[6,["misuses double_at_once","misuses double_at_once child"]]'
    contains "$(<page.html)" 'Where it was freed'
    run -1 "$HARNESS" report report.json
    contains "$output" 'double free, 6 times'
    contains "$output" first_free
}

@test "a misuse: line excuses it, and a leak: line does not" {
    echo 'leak:bad_free' >rules
    run -1 counted --lost --suppressions=rules -- "$MISUSES" static
    echo 'misuse:bad_free' >rules
    counted --debug --suppressions=rules -- "$MISUSES" static
    reports '[.misuse, .suppressions]' '[[],[{"pattern":"misuse:bad_free","blocks":1,"bytes":0}]]'
}

@test "--debug finds overruns and writes after free, and fills new blocks with junk" {
    tells overrun 'overrun first_free by_malloc first_free' --debug
    contains "$output" 'has 20 bytes, and was written at offset 20'
    tells overrun_kept 'overrun by_malloc by_malloc -' --debug
    tells after_free 'write after free first_free by_malloc first_free' --debug --lost
    run -139 counted --debug -- "$MISUSES" after_free_large
    tells double 'double free bad_free by_malloc first_free' --debug
    run -0 --separate-stderr counted --debug --lost -- "$MISUSES" junk
    equal "$output" cb
    run -1 counted --debug --lost -- "$PRELOADED/losses" lose_list
    reports '.leaks | [.lost_bytes, .indirect_bytes]' '[24,2376]'
}

@test "a program that replaces an operator may pair them as it likes, and a plain run has no verdict" {
    g++ -w -o replaces -xc++ - <<'END'
#include <cstdlib>
void *operator new(std::size_t size) { return malloc(size); }
int main() { delete new int; free(new int); delete[] new int[2]; }
END
    counted --lost -- ./replaces
    reports .misuse '[]'
    counted -- "$MISUSES" array_delete
    reports .misuse null
}
