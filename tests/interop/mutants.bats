#!/usr/bin/env bats
load ../support/command

# mutant FLAW [OPTION]...
mutant() {
    "$HARNESS" check --allocator="m=$ALLOCATORS/mutant.so" --allocator-env="m:FLAW=$1" "${@:2}"
}

# finds CHECK FLAW...: most are found by other checks too, but to run them all takes minutes.
finds() {
    for flaw in "${@:2}"; do
        run mutant "$flaw" --only="$1"
        [[ $status = 1 && $output == *"FAILS $1"* ]] || continue
        echo "$flaw" >>found
    done
}

@test "without a fault, the mutant allocator passes every check" {
    run -0 mutant none --timeout=20s --json=out.json
    equal "$(jq -c '[.checks[].result] | unique' out.json)" '["ok"]'
}

@test "every fault of the mutant allocator is found" {
    finds aligned-calls aligned-alloc-rounds-down aligned-alloc-traps-odd \
        aligned-alloc-trusts-class alignment-in-32-bits alignment-stops-at-4-mib \
        empty-ignores-alignment memalign-traps-small valloc-half-page
    finds calloc-overflow calloc-checks-by-wrapping calloc-checks-one-factor reallocarray-wraps
    finds calloc-zeroes calloc-zeroes-larger-factor calloc-zeroes-whole-words
    finds errno alignment-may-be-small alignment-need-not-be-power failure-returns-zero \
        failure-writes-result
    finds fork child-keeps-lock
    finds free-any alignment-must-be-16 class-too-small free-misses-base-of-paged \
        free-poisons-too-far free-reads-null pvalloc-does-not-round usable-counts-padding \
        usable-short-after-resize
    finds huge-size failed-realloc-returns-old padding-wraps pvalloc-wraps \
        reallocarray-ignores-count signed-size size-in-48-bits
    finds large-blocks calloc-trusts-large failed-realloc-frees-large large-ignores-alignment \
        large-misaligned large-room-in-27-bits realloc-copies-16-mib realloc-copies-27-bits \
        realloc-copies-whole-pages usable-in-24-bits
    finds memory-returns free-forgets-aligned free-forgets-huge free-forgets-large \
        free-sized-forgets-large nothrow-delete-forgets realloc-keeps-old realloc-zero-keeps \
        shrink-keeps-old
    finds new-delete array-delete-frees-twice delete-takes-alignment-for-size \
        new-aligns-to-a-line one-new-drops-alignment sized-delete-adds-cookie \
        sized-delete-misses-base sized-delete-reads-null
    finds new-failure array-cookie-wraps new-returns-null nothrow-throws
    finds overlap index-in-16-bits last-of-list-stays
    finds realloc-any realloc-copies-from-base realloc-copies-old-size \
        realloc-copies-one-element realloc-copies-whole-words realloc-counts-padding \
        realloc-in-place-forgets-size realloc-null-in-16-bits realloc-refuses-empty \
        realloc-same-size-frees realloc-skips-paged reallocarray-zeroes shrink-misaligns
    finds realloc-failed failed-realloc-frees-aligned failed-realloc-sets-size \
        reallocarray-overflow-frees
    finds realloc-grow refuses-a-class
    finds remote-free remote-aligned-free
    finds sized-free free-aligned-sized-swaps free-sized-next-class free-sized-reads-null \
        free-sized-refuses-resized
    finds usable-size usable-reads-null
    finds zero-size calloc-divides-by-count memalign-shares-empty new-empty-is-null \
        realloc-zero-dangles
    grep -ho 'FLAW("[^"]*' "$ROOT"/tests/allocators/mutant* | cut -d'"' -f2 | sort -u >planted
    sort found | diff planted -
    [ "$(wc -l <found)" -ge 40 ]
}

@test "a check that the machine's memory ends early is not passed" {
    run "$HARNESS" check --allocator="h=$ALLOCATORS/flawed_contract.so" --allocator-env=h:FLAW=hoards \
        --only=errno,large-blocks --timeout=20s --json=out.json --junit=out.xml
    is_not_judged 'h large-blocks'
    contains "$output" 'passes 1 of 1; could not finish large-blocks'
}
