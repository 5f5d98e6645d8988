#!/usr/bin/env bats
# `exec` with --leaks, --profile and --record.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

@test "--leaks groups blocks by stack, largest first" {
    run -1 "$HARNESS" exec --leaks -- "$BLOCKS" leak
    [[ $output == *"5000 bytes in 1 block"*"#0 lose_large at "*"blocks.c:"*"300 bytes in 3 blocks"* ]]
    contains "$output" "Over the budget of 0 blocks"
    run -1 counted --leaks -- "$BLOCKS" leak
    reports '[.leaks.groups[] | [.blocks, .bytes, .stack[0].function, .stack[1].function]]' \
        '[[1,5000,"lose_large","leak"],[3,300,"lose_small","leak"]]'
}

# bats test_tags=plain
@test "what libc and libstdc++ keep is not charged" {
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" --leaks -- "$BLOCKS" libc
        reports '[.live_blocks, .runtime_blocks > 3, .leaks.over_budget]' '[0,true,false]'
        counted --allocator="$allocator" --leaks -- "$OPERATORS" forms
        reports '[.live_blocks, .runtime_blocks]' '[0,1]'
    done
}

# bats test_tags=plain
@test "taking stacks changes no count" {
    counted -- "$OPERATORS" threads
    expected=$(jq -c '[.allocs, .frees, 4]' report.json)
    run -1 counted --leaks --profile=p --sample-bytes=100 -- "$OPERATORS" threads
    reports '[.allocs, .frees, .leaks.blocks]' "$expected"
}

@test "suppressions" {
    echo 'leak:lose_large' >large
    run -1 counted --leaks --suppressions=large -- "$BLOCKS" leak
    reports '[.leaks.blocks, .leaks.suppressed_bytes, .live_blocks]' '[3,5000,4]'
    MEMSYS_SUPPRESSIONS=large counted --leaks --suppressions=<(echo 'leak:lose_sm*') -- "$BLOCKS" leak
}

# bats test_tags=plain
@test "each budget that is given must hold" {
    for budget in 0:--budget-blocks=4 1:--budget-blocks=3 0:--budget-bytes=5300 1:--budget-bytes=5299; do
        run "-${budget%%:*}" counted --leaks "${budget#*:}" -- "$BLOCKS" leak
    done
    run -1 counted --leaks --budget-blocks=0 --budget-bytes=1MiB -- "$BLOCKS" leak
}

# bats test_tags=plain
@test "--error-exitcode keeps a finding apart from the program's failure" {
    run -42 counted --leaks --error-exitcode=42 -- "$BLOCKS" leak
    run -1 counted --leaks --error-exitcode=42 -- "$BLOCKS" leak 1
    run -0 counted --leaks --error-exitcode=42 -- "$BLOCKS" libc
    run -0 counted --error-exitcode=42 -- "$BLOCKS" leak
}

@test "a killed program's stacks are kept" {
    run -137 counted --leaks --profile=folded --profile-format=folded --sample-rate=1 -- \
        "$PROCESSES" end kill
    reports '[.leaks.blocks, .profile.samples]' '[7,7]'
    grep 'main;end;.*350$' folded
}

@test "--profile samples, and writes each format" {
    run -0 "$HARNESS" exec --profile=heap.pb.gz --sample-rate=1 -- "$BLOCKS" leak
    contains "$output" "lose_large at "
    gzip -dc heap.pb.gz | grep -qa inuse_space
    counted --profile=live --profile-format=folded-live --sample-rate=1 -- "$BLOCKS" leak
    equal "$(sed 's/.*;//' live)" $'lose_large 5000\nlose_small 300'

    # 400,000 blocks of 143.5 bytes on average, in about 3,500 samples.
    counted --profile=folded --profile-format=folded --sample-bytes=16KiB -- "$BLOCKS" loop 200000
    estimate=$(awk '{ sum += $NF } END { print sum }' folded)
    reports "$estimate / .bytes_requested | . > 0.85 and . < 1.15" true
    reports '.profile.samples < 5000' true
}

# bats test_tags=plain
@test "--record sees every counted call, in every process" {
    for scenario in "$BLOCKS:threads:" "$BLOCKS:family:" "$PROCESSES:fork_busy:" "$PROCESSES:inherit:fork"; do
        IFS=: read -r program name argument <<<"$scenario"
        counted --record=trace -- "$program" "$name" "$argument"
        reports '[.trace.allocs - .allocs, .trace.frees + .runtime_blocks - .frees]' '[0,0]'
        [ -s trace ]
    done
}
