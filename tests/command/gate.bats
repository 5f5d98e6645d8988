#!/usr/bin/env bats
# Every slowdown here is so large that a busy machine cannot hide it.
load ../support/command

SMALL=(--workload=churn --threads=1 --scale=0.05 --csv=r.csv --json=g.json)
PACED=$ALLOCATORS/paced.so

# gate_weak WEAKNESS OPTION...: glibc, without and with that weakness.
gate_weak() {
    "$HARNESS" gate "$ALLOCATORS/weak.so" "$ALLOCATORS/weak.so" "--allocator-env=new:WEAKNESS=$1" \
        --csv=r.csv --json=g.json "${@:2}"
}

# bats test_tags=plain
@test "a slower allocator fails, and its saved rows get the same verdict" {
    run -1 "$HARNESS" gate "$PACED" "$PACED" --allocator-env=new:PACED_PERCENT=300 "${SMALL[@]}" --junit=g.xml
    contains "${lines[-1]}" 'Failed: judged 1 of 1 cells (1 worse)'
    equal "$(jq -c '[.settings.threshold, .cells[0].checks.time.change > 1]' g.json)" '[0.03,true]'
    equal "$(xmllint --xpath 'count(//failure)' g.xml)" 1
    equal "$(query r.csv 'select distinct allocator from r order by 1' | xargs)" 'new old'
    run -1 "$HARNESS" compare --between=old,new r.csv --json=c.json
    cmp g.json c.json
    # The rounds that decided the time need not be enough to bound so small a peak.
    run -0 "$HARNESS" compare --between=new,old --memory-floor=4MiB r.csv
    contains "${lines[-1]}" '1 better'
}

@test "it stops when a cell is decided, and goes on to the budget when it is not" {
    run -0 "$HARNESS" gate a=system b=system "${SMALL[@]}" --threshold=10000 --quiet
    [[ ${lines[*]} == 'Passed: judged 1 of 1 cells (0 worse, 1 '*'% is ruled out in each.' ]]
    [ "$(query r.csv "select count(*) from r where allocator = 'a'")" -le 40 ]
    # Under the name `wild`, its score is a tenth or ten times the other's, by turns.
    cat >steady <<'END'
#!/bin/sh
echo >>"$0.runs"
case $0$(($(wc -l <"$0.runs") % 2)) in *wild0) echo 1 ;; *wild1) echo 100 ;; *) echo 10 ;; esac
END
    chmod +x steady
    cp steady wild
    run -2 "$HARNESS" gate ./steady ./wild --metric='score:lower:([0-9]+)' --threshold=150 --budget=1ms --csv=r.csv --
    equal "$(query r.csv 'select count(*) from r')" 2
    contains "${lines[-1]}" 'raise --budget'
    contains "${lines[-1]}" 'Not judged: judged 0 of 1'
    run -2 "$HARNESS" gate system system "${SMALL[@]}" --rounds=2 --json=out.json --junit=out.xml
    is_not_judged comparison
    equal "$(query r.csv 'select count(*) from r')" 4
}

# bats test_tags=plain,alone
@test "rare stalls show in the tail, and a thread of the allocator's own is its cost" {
    run -1 "$HARNESS" gate "$PACED" "$PACED" --allocator-env=new:PACED_PERCENT=100 "${SMALL[@]}" --latency --rounds=10
    equal "$(jq -r '.cells[] | select(.pass == "latency") | .checks.alloc_p999.verdict' g.json)" worse
    one_cpu=$(taskset -pc $$ | sed 's/.*[-, ]//')
    run -1 taskset -c "$one_cpu" "$HARNESS" gate "$PACED" "$PACED" --allocator-env=new:PACED_THREAD=1 \
        "${SMALL[@]}" --scale=1 --threshold=15 --rounds=24
    equal "$(jq -r '.cells[0].checks.time.verdict' g.json)" worse
}

@test "the default suite has every mechanism, and two threads even on one CPU" {
    one_cpu=$(taskset -pc $$ | sed 's/.*[-, ]//')
    run -2 taskset -c "$one_cpu" "$HARNESS" gate system system --rounds=1 --scale=0.001 --slices=1 --csv=r.csv
    equal "$(query r.csv "select distinct workload from r where threads = '2' order by 1" | xargs)" \
        'aligned batch churn fragment grow handoff large server thread-churn tree'
    equal "$(query r.csv "select distinct workload, threads, ops from r where params like '%steps=%' order by 1" | xargs)" \
        'medium|1|60 upkeep|1|40000'
    contains "$(query r.csv "select distinct params from r where workload = 'aligned'")" highest=32KiB
}

# bats test_tags=plain,alone
@test "a slow remote free fails beside cells that are sound" {
    run -1 gate_weak remote-free:3000 --workload=handoff --scale=0.05 --rounds=12
    equal "$(jq -c '.cells[0] | [.threads, .checks.time.verdict]' g.json)" '[2,"worse"]'
}

# bats test_tags=plain
@test "an allocator that leaks into a small heap fails, in one row" {
    run -1 gate_weak leak:20 --workload=churn --threads=1 --scale=0.5 --rounds=10 --threshold=15
    equal "$(jq -c '.cells[0].checks | [.peak_rss.verdict, .freed_rss.verdict, .peak_rss.new < 4194304]' g.json)" \
        '["worse","worse",true]'
    equal "$(grep -c '^worse .* RSS' <<<"$output")" 1
}

# bats test_tags=plain
@test "an allocator that is slow in one process of seven fails" {
    run -1 gate_weak some-processes:4000 --workload=churn --threads=1 --scale=0.002 --slices=1 --rounds=250
    equal "$(jq -r '.cells[0].checks.stalls.verdict' g.json)" worse
}

# bats test_tags=plain,alone
@test "a regression names the kernel's work that moved, and counts its calls exactly" {
    # Each step frees one block. glibc would unmap it, which leaves nothing for a purge to lose.
    export MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=1000000000
    run -1 gate_weak large-blocks --workload=large:sizes=2MiB --threads=1 --scale=5 --slices=1 --rounds=14
    contains "${lines[-1]}" 'more page faults'
    contains "$(jq -c '.cells[0].causes' g.json)" '"20 more madvise calls"'
    equal "$(query r.csv "select allocator, mmap_calls, munmap_calls, madvise_calls from r
        where madvise_calls <> '' order by 1" | xargs)" 'new|0|0|20 old|0|0|0'
    # These calls are inside libc, where no interposer would see them.
    unset MALLOC_MMAP_THRESHOLD_ MALLOC_TRIM_THRESHOLD_
    run -1 "$HARNESS" gate system system --allocator-env=new:MALLOC_MMAP_THRESHOLD_=65536 \
        --workload=large:sizes=2MiB --threads=1 --scale=5 --slices=1 --rounds=14
    contains "${lines[-1]}" '20 more mmap calls, 20 more munmap calls'
}

@test "a finding in NEW fails at once" {
    run -1 "$HARNESS" gate system "$ALLOCATORS/scribbles.so" "${SMALL[@]}" --verify
    equal "$(jq -r '.cells[0].checks.health.verdict' g.json)" worse
}

@test "damage that only NEW does fails without --verify, and in the saved rows" {
    lenient=("${SMALL[@]}" --rounds=8 --threshold=10000 --memory-floor=1GiB)
    run -1 "$HARNESS" gate system "$ALLOCATORS/scribbles.so" "${lenient[@]}"
    contains "$(jq -r '.cells[0].checks.health | .verdict + " " + .reason' g.json)" \
        'worse corrupt in 1 of 8 samples: with --verify, a block of'
    run -1 "$HARNESS" compare --between=old,new r.csv --threshold=10000 --memory-floor=1GiB
    run "$HARNESS" gate "$ALLOCATORS/scribbles.so" "$ALLOCATORS/scribbles.so" "${lenient[@]}"
    equal "$(jq -r '.cells[0].checks.health.verdict' g.json)" same
}

# bats test_tags=plain,alone
@test "slow blocks of a medium size fail, and so does a pause that no short sample meets" {
    run -1 gate_weak medium-blocks:2000000 --workload=medium --scale=0.01 --rounds=12
    equal "$(jq -r '.cells[0].checks.time.verdict' g.json)" worse
    run -1 gate_weak upkeep:500 --workload=upkeep --scale=0.2 --rounds=7
    equal "$(jq -r '.cells[0].checks.time.verdict' g.json)" worse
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
        --rounds=12 --threshold=10000
    equal "$(jq -c '[.cells[] | .workload, .verdict]' g.json)" '["churn","same","tree","added"]'
    run -1 "$HARNESS" gate --builds "$HARNESS" ./base --allocator=system "${SMALL[@]}" --workload=tree \
        --rounds=12 --threshold=10000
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
    for option in --threads=2 --no-huge-pages --scale=2 --placement=none --slices=4; do
        refused 'are for workloads' true true "$option" --
    done
    refused 'two allocators have the label' a=system a=jemalloc
}

@test "the calibration counts what the gate said, and fails on a miss" {
    mkdir runs
    # saved KIND STATUS VERDICT SECONDS
    saved() {
        echo "{\"kind\": \"$1\", \"workload\": \"churn\", \"needed\": 95, \"exit_status\": $2, \"seconds\": $4,
            \"overall\": [], \"cells\": [{\"workload\": \"churn\", \"verdict\": \"$3\",
            \"checks\": {\"time\": {\"change\": 0.05}}}]}" >"runs/$1.1.json"
    }
    export RUNS=1 KINDS='idle|busy|1-churn|5-refill|leak'
    saved idle 0 same 30
    saved busy 0 same 50
    for kind in 1-churn 5-refill leak; do saved $kind 1 worse 5; done
    run -0 "$ROOT/scripts/calibrate.sh" runs
    saved idle 0 same 31
    saved busy 1 worse 50
    saved 1-churn 1 worse 11
    saved leak 2 inconclusive 5
    run -1 "$ROOT/scripts/calibrate.sh" runs
    equal "$(grep -c '^MISSED' <<<"$output")" 5
    contains "$output" 'met     5-refill: caught 1 of 1'
}
