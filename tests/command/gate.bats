#!/usr/bin/env bats
# Every slowdown here is so large that a busy machine cannot hide it.
load ../support/command

SMALL=(--workload=churn --threads=1 --scale=0.05 --csv=r.csv --json=g.json)
PACED=$ALLOCATORS/paced.so

# bats test_tags=plain
@test "a slower allocator fails, and its saved rows get the same verdict" {
    run -1 "$HARNESS" gate "$PACED" "$PACED" --allocator-env=new:PACED_PERCENT=300 "${SMALL[@]}" --junit=g.xml
    contains "${lines[-1]}" 'Failed: judged 1 of 1 cells (1 worse)'
    equal "$(jq -c '[.settings.threshold, .cells[0].checks.time.change > 1]' g.json)" '[0.03,true]'
    equal "$(xmllint --xpath 'count(//failure)' g.xml)" 1
    equal "$(query r.csv 'select distinct allocator from r order by 1' | xargs)" 'new old'
    run -1 "$HARNESS" compare --between=old,new r.csv --json=c.json
    cmp g.json c.json
    run -0 "$HARNESS" compare --between=new,old r.csv
    contains "${lines[-1]}" '1 better'
}

@test "it stops when a cell is decided, and goes on to the budget when it is not" {
    run -0 "$HARNESS" gate a=system b=system "${SMALL[@]}" --threshold=10000 --quiet
    equal "${lines[*]}" 'Passed: judged 1 of 1 cells (0 worse, 1 same).'
    [ "$(query r.csv "select count(*) from r where allocator = 'a'")" -le 7 ]
    # Under the name `wild`, its score is a tenth or ten times the other's, by turns.
    cat >steady <<'END'
#!/bin/sh
echo >>"$0.runs"
case $0$(($(wc -l <"$0.runs") % 2)) in *wild0) echo 1 ;; *wild1) echo 100 ;; *) echo 10 ;; esac
END
    chmod +x steady
    cp steady wild
    run -2 "$HARNESS" gate ./steady ./wild --metric='score:lower:([0-9]+)' --threshold=150 --budget=1ms --
    contains "$output" 'Time ran out after 1ms'
    contains "${lines[-1]}" 'Not judged: judged 0 of 1'
    run -2 "$HARNESS" gate system system "${SMALL[@]}" --rounds=2 --json=out.json --junit=out.xml
    is_not_judged comparison
    equal "$(query r.csv 'select count(*) from r')" 4
}

# bats test_tags=plain
@test "rare stalls show in the tail, and a thread of the allocator's own is its cost" {
    run -1 "$HARNESS" gate "$PACED" "$PACED" --allocator-env=new:PACED_PERCENT=100 "${SMALL[@]}" --latency --rounds=10
    equal "$(jq -r '.cells[] | select(.pass == "latency") | .checks.alloc_p999.verdict' g.json)" worse
    one_cpu=$(taskset -pc $$ | sed 's/.*[-, ]//')
    # Other tests on that CPU can leave a run without a verdict.
    for _ in {1..8}; do
        run taskset -c "$one_cpu" "$HARNESS" gate "$PACED" "$PACED" --allocator-env=new:PACED_THREAD=1 \
            "${SMALL[@]}" --scale=1 --threshold=15
        verdict=$(jq -r '.cells[0].checks.time.verdict' g.json)
        [ "$verdict" = inconclusive ] || break
    done
    equal "$status $verdict" "1 worse"
}

@test "a finding in NEW fails at once" {
    run -1 "$HARNESS" gate system "$ALLOCATORS/scribbles.so" "${SMALL[@]}" --verify
    equal "$(jq -r '.cells[0].checks.health.verdict' g.json)" worse
}

# bats test_tags=plain
@test "two builds of the harness take turns, and each is its own worker" {
    printf '#!/bin/sh\nexport PACED_PERCENT=300\nexec "%s" "$@"\n' "$HARNESS" >slow
    chmod +x slow
    run -1 "$HARNESS" gate --builds "$HARNESS" ./slow --allocator=p="$PACED" "${SMALL[@]}" --slices=4
    equal "$(jq -c '.cells[] | [.allocator, .checks.time.verdict]' g.json)" '["p","worse"]'
    equal "$(query r.csv 'select distinct allocator, slices from r order by 1' | xargs)" 'new/p|4 old/p|4'
}

# bats test_tags=plain
@test "a build may lack a workload, but one that cannot take turns is refused" {
    cat >base <<END
#!/bin/sh
case "\$*" in
*tree*) echo unknown >&2; exit 2 ;;
esac
exec "$HARNESS" "\$@"
END
    chmod +x base
    run -0 "$HARNESS" gate --builds ./base "$HARNESS" --allocator=system "${SMALL[@]}" --workload=tree \
        --rounds=5 --threshold=10000
    equal "$(jq -c '[.cells[] | .workload, .verdict]' g.json)" '["churn","same","tree","added"]'
    run -1 "$HARNESS" gate --builds "$HARNESS" ./base --allocator=system "${SMALL[@]}" --workload=tree \
        --rounds=5 --threshold=10000
    contains "${lines[-1]}" '1 missing'
    run -2 "$HARNESS" gate --builds ./base ./base --allocator=system "${SMALL[@]}" --workload=tree
    contains "$output" 'neither side can run tree'
    run -2 "$HARNESS" gate --builds /bin/true "$HARNESS" --allocator=system "${SMALL[@]}" --html=g.html
    contains "$output" "'/bin/true' cannot take turns"
}

# bats test_tags=plain
@test "two builds of a program get the same arguments and input" {
    # shellcheck disable=SC2016 # for the scripts
    check='read -r word && [ "$word $1" = "hello --flag" ]'
    printf '#!/bin/sh\n%s\n' "$check" >old
    printf '#!/bin/sh\nsleep 0.1\n%s\n' "$check" >new
    chmod +x old new
    echo hello >in
    run -1 "$HARNESS" gate ./old ./new --input=in --json=g.json -- --flag
    equal "$(jq -c '.cells[0].checks | [.health.verdict, .time.verdict]' g.json)" '["same","worse"]'
    run -1 "$HARNESS" gate true false --allocator=jemalloc --json=g.json --
    equal "$(jq -c '.cells[0] | [.allocator, .checks.health.verdict]' g.json)" '["jemalloc","worse"]'
    run -2 "$HARNESS" gate false true --csv=r.csv --
    equal "$(query r.csv 'select count(*) from r')" 10
    run -2 "$HARNESS" gate ./old ./new --csv=old --
    contains "$output" 'is an input'
}

# bats test_tags=plain
@test "two builds of a program are judged by its metrics" {
    printf '#!/bin/sh\necho rate %s\n' 1000 >old
    printf '#!/bin/sh\necho rate %s\n' 950 >new
    chmod +x old new
    run -1 "$HARNESS" gate ./old ./new --metric='rps:higher:rate ([0-9]+)' --json=g.json --
    [[ $output =~ worse\ .*metric\ rps\ +-5\.0% ]]
    equal "$(jq -c '.cells[0].checks["metric:rps"] | [.verdict, .base, .new, .change < 0]' g.json)" '["worse",1000,950,true]'
}

@test "a gate that is wrongly asked says how to ask" {
    refused() {
        run -2 "$HARNESS" gate "${@:2}"
        contains "$output" "$1"
    }
    refused 'takes OLD and NEW' system
    refused 'takes OLD and NEW' system system system
    refused 'takes OLD and NEW' --builds a b --
    refused "did you mean 'jemalloc'" system jemaloc
    refused 'is for --builds' system system --allocator=jemalloc
    refused 'no program that can be run' true ./absent --
    refused 'are for workloads' true true --threads=2 --
    refused 'two allocators have the label' a=system a=jemalloc
}

@test "the calibration counts what the gate said, and fails on a miss" {
    mkdir runs
    saved() {
        echo "{\"kind\": \"$1\", \"exit_status\": $2, \"seconds\": $4, \"overall\": [],
            \"cells\": [{\"verdict\": \"$3\", \"checks\": {\"time\": {\"verdict\": \"$3\"}}}]}" >"runs/$1-1.json"
    }
    saved quiet 0 same 5
    saved busy 0 same 5
    for kind in even stalls fine; do saved $kind 1 worse 5; done
    RUNS=1 run -0 "$ROOT/scripts/calibrate.sh" runs
    saved busy 2 inconclusive 21
    saved stalls 0 same 5
    saved fine 1 worse 11
    RUNS=1 run -1 "$ROOT/scripts/calibrate.sh" runs
    equal "$(grep -c '^MISSED' <<<"$output")" 4
    contains "$output" 'met     5% slower, evenly: caught in 1 of 1'
}
