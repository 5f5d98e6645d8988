#!/usr/bin/env bats
# The workload that loads and rests. Real allocators are tuned so that the outcome is certain.
load ../support/command

SMALL=--workload=long:heap=48MiB:turnover=20:rest-ms=100

# long CSV [OPTION]...
long() {
    "$HARNESS" --mode=direct --rounds=1 --retakes=0 --threads=1 --csv="$1" "${@:2}"
}

# decay LABEL MILLISECONDS [MORE]: flags for a jemalloc that purges after so long; -1 is never.
decay() {
    echo "--allocator=$1=jemalloc"
    echo "--allocator-env=$1:MALLOC_CONF=dirty_decay_ms:$2,muzzy_decay_ms:0${3-}"
}

# bats test_tags=plain
@test "memory that goes back has a time, and memory that stays has none, in every output" {
    mapfile -t flags < <(decay eager 0 && decay keeps -1)
    run -0 long r.csv "$SMALL" "${flags[@]}" --json=r.json
    equal "$(query r.csv "select allocator, steady_rss_bytes / peak_live_bytes, rested_rss_bytes * 2 < steady_rss_bytes + 0,
        return_ns = '', return_ns + 0 > 0, watched_ns + 0 > 99e6 from r where allocator != 'system' order by 1")" "eager|1|1|0|1|1
keeps|1|0|1|0|1"
    grep -q '^keeps.* not in ' <<<"$output"
    grep -qE 'half back in +range$' <<<"$output"
    equal "$(jq -c '[.cells[] | select(.allocator != "system").rest | [.return_ns.value > 0, .samples_returned, .steady_rss_bytes.value > 4e7]]' r.json)" \
        '[[true,1,true],[false,0,true]]'
    "$HARNESS" report r.csv --html=r.html
    contains "$(cat r.html)" "Load and rest"
    contains "$(cat r.html)" "Memory over time"
}

# bats test_tags=plain
@test "an allocator's clock and its own thread run during the rest, which is neither timed nor timed out" {
    mapfile -t flags < <(decay background 200 ,background_thread:true)
    long r.csv --workload=long:heap=32MiB:turnover=0:rest-ms=3k:trickle=0 "${flags[@]}" --slices=8
    equal "$(query r.csv "select slices, rested_rss_bytes * 2 < steady_rss_bytes + 0, wall_ns + 0 < watched_ns + 0 from r where allocator = 'background'")" "1|1|1"
    long r.csv --workload=long:heap=4KiB:rest-ms=2500:trickle=0 --allocator=system --timeout=2s
    equal "$(query r.csv "select status, return_ns, watched_ns from r")" "ok||"
}

# bats test_tags=plain
@test "compare fails a build that stops giving memory back" {
    for side in 0 -1; do
        mapfile -t flags < <(decay mine "$side")
        long "r$side.csv" --workload=long:heap=24MiB:turnover=0:rest-ms=20 "${flags[@]}" --rounds=5 --quiet
    done
    run -1 "$HARNESS" compare r0.csv r-1.csv --json=out.json
    equal "$(jq -r '.cells[] | select(.allocator == "mine").checks | .rested_rss.verdict, .return_time.reason' out.json)" "worse
half went back in 5 of 5 rounds in BASE, and 0 of 5 in NEW"
}

@test "long verifies and balances, and by default runs only by name and at the most threads" {
    brief --workload=long:heap=100MiB:rest-ms=1k --allocator=system,mimalloc --mode=on --verify --timeline=t.csv
    equal "$(query r.csv "select distinct status, threads = cpu_count from r")" "ok|1"
    equal "$(query r.csv "select count(distinct bytes_allocated) from r where mode = 'on'")" 1
    equal "$(query t.csv "select count(*) from r")" "$(query r.csv "select sum(length(timeline) - length(replace(timeline, '/', ''))) / 2 from r where pass = 'timeline'")"
    brief --allocator=system --threads=1 --scale=0.0001 --mode=direct --quiet
    equal "$(query r.csv "select count(*) from r where workload = 'long'")" 0
}

@test "a heap that does not fit, and a timer that cannot rest, are refused" {
    run -2 "$HARNESS" --workload=long:heap=4000GiB:sizes=1MiB --allocator=system
    contains "$output" "is available; use a smaller heap, or a --scale below 1"
    run -2 "$HARNESS" --workload=long --allocator=system --timer=hyperfine
    contains "$output" "needs --timer=internal"
}

# bats test_tags=plain
@test "bench-long keeps its results apart from the suite's" {
    ALLOCATORS=system,mimalloc ROUNDS=2 SCALE=0.005 RESULTS=out run -0 "$ROOT/scripts/bench.sh" "$HARNESS" bench-long
    contains "$output" "Load and rest"
    equal "$(echo out/*)" "out/long.csv out/long.html"
}
