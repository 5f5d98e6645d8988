#!/usr/bin/env bats
# Results that come in several files: shards, and runs that were joined.
load ../support/command

OUTPUTS=(--json=out.json --junit=out.xml)
PLAN=(--threads=1 --rounds=5 --scale=0.01 --retakes=0 --slices=1 --quiet)

# bats test_tags=plain
@test "a shard that is gone, empty or of another plan is not judged" {
    mkdir shards
    for shard in 1 2; do
        "$HARNESS" gate system system "${PLAN[@]}" --workload=churn,batch --rounds=12 --threshold=10000 \
            --shard=$shard/2 --csv=shards/$shard.csv
    done
    equal "$(query shards/2.csv 'select distinct shard, shard_count from r')" '2|2'
    between=(compare "--between=old,new" shards --threshold=10000)
    run -0 "$HARNESS" "${between[@]}"
    run -0 "$HARNESS" report shards

    lacks_the_second() {
        for command in "${between[*]}" 'report shards' 'compare shards/1.csv shards --absolute'; do
            # shellcheck disable=SC2086 # its words
            run "$HARNESS" $command "${OUTPUTS[@]}"
            is_not_judged 'all shards'
            contains "${lines[-1]}" 'no rows of shard 2/2'
        done
    }
    mv shards/2.csv second.csv
    lacks_the_second
    run -0 "$HARNESS" "${between[@]}" --allow-missing
    run -0 "$HARNESS" report shards --allow-missing
    : >shards/2.csv
    lacks_the_second
    head -1 second.csv >shards/2.csv
    lacks_the_second
    "$HARNESS" gate system system "${PLAN[@]}" --workload=churn,tree --rounds=12 --threshold=10000 \
        --shard=2/2 --csv=shards/2.csv
    lacks_the_second
}

@test "an empty file among others is not judged, but a finding still comes first" {
    mkdir all
    cp "$ROOT/tests/data/format1.csv" all/a.csv
    : >all/b.csv
    run "$HARNESS" report all "${OUTPUTS[@]}" --markdown=out.md --html=out.html
    is_not_judged all/b.csv
    contains "$(cat out.md)" 'Not judged'
    contains "$(cat out.html)" 'Not judged'
    sed -i '2s/,ok,/,crash,/' all/a.csv
    run -1 "$HARNESS" report all
}

@test "a file that was cut between two rows is not judged" {
    brief_churn --allocator=system --rounds=3
    run -0 "$HARNESS" report r.csv
    head -n -2 r.csv >cut.csv
    run "$HARNESS" report cut.csv "${OUTPUTS[@]}"
    is_not_judged 'all rows'
    contains "${lines[-1]}" 'had 6 rows, and only 4 are here'
}

@test "a soak that was too short is not judged in its rows either" {
    run -2 "$HARNESS" soak --allocator=system --workload=churn --threads=1 --duration=1s --warm-up=990ms --csv=r.csv
    run "$HARNESS" report r.csv "${OUTPUTS[@]}" --svg=out.svg --chart=timeline
    is_not_judged 'churn x1 (soak)'
}

# bats test_tags=plain
@test "different builds under one label are never pooled" {
    mkdir runs
    measure() {
        "$HARNESS" "${PLAN[@]}" --workload=churn --allocator="mine=$2" --csv="runs/$1.csv" "${@:3}"
    }
    cp "$ALLOCATORS/weak.so" lib.so
    cp lib.so elsewhere.so
    measure 1 ./lib.so
    measure 2 ./elsewhere.so
    cells() {
        "$HARNESS" report runs --json=- | jq -c '[.cells[] | select(.mode == "off" and .allocator != "system") | [.allocator, .samples]]'
    }
    equal "$(cells)" '[["mine",10]]'
    run "$HARNESS" compare runs/1.csv runs
    contains "${lines[-1]}" ' of 3 cells'

    cp "$ALLOCATORS/paced.so" lib.so
    measure 3 ./lib.so
    measure 4 ./lib.so --allocator-env=mine:PACED_PERCENT=1
    equal "$(cells)" '[["mine",10],["mine#2",5],["mine#3",5]]'
    run -2 "$HARNESS" compare runs/1.csv runs
    contains "$output" "in NEW, the label 'mine' stands for different builds"
    run -2 "$HARNESS" compare --between=system,mine runs
    contains "$output" 'different builds'
    run "$HARNESS" compare runs/1.csv runs/3.csv
    contains "${lines[-1]}" ' of 3 cells'
}

@test "in files without a digest, the version tells builds apart" {
    stored=$ROOT/tests/data/format1.csv
    sed '2,$s/^1,/1,later-/; s/,jemalloc,5[.]3[^,]*,/,jemalloc,6.0,/' "$stored" >later.csv
    run -0 "$HARNESS" report "$stored" later.csv --json=out.json
    contains "$output" "The second is shown as 'jemalloc#2'"
    equal "$(jq -c '[.samples[].allocator] | unique' out.json)" '["jemalloc","jemalloc#2","system"]'
}
