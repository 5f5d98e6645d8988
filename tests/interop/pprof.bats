#!/usr/bin/env bats
# Go's own pprof reads what memsys writes.
load ../support/command
load ../support/sites

pprof() {
    GOCACHE=$BUILT/go-cache GOPROXY=off GOTOOLCHAIN=local go tool pprof "$@" | tr -s ' '
}

@test "pprof shows the right sites and totals, allocated and live, without the program" {
    cp "$PROGRAMS/sites" .
    ./sites all pprof all.pb.gz
    rm sites
    run -0 pprof -top -lines -unit=B all.pb.gz
    contains "$output" 'Type: alloc_space'
    contains "$output" '100% of 25000000B total'
    contains "$output" " 20000000B 80.00% 80.00% 20000000B 80.00% churn_small $(site small)
 5000000B 20.00% 100% 5000000B 20.00% keep_large $(site large)"
    run -0 pprof -top -sample_index=alloc_objects all.pb.gz
    contains "$output" '100% of 21000 total'
    run -0 pprof -top -sample_index=inuse_space -unit=B all.pb.gz
    contains "$output" '100% of 5000000B total'
    lacks "$output" churn_small
    run -0 pprof -tags all.pb.gz
    contains "$output" unknown
}

@test "pprof's totals of a sampled profile are within 5% of the truth" {
    MEMSYS_PROFILE_SEED=1 "$PROGRAMS/sites" bytes pprof bytes.pb.gz
    run -0 pprof -top -unit=B bytes.pb.gz
    bytes=$(awk '/churn_small/ { print $1 + 0 }' <<<"$output")
    ((bytes > 19000000 && bytes < 21000000))
    contains "$(pprof -raw bytes.pb.gz)" 'Period: 500'
}

@test "pprof names stripped code by module and offset" {
    strip -o stripped "$PROGRAMS/sites"
    ./stripped all pprof stripped.pb.gz
    contains "$(pprof -top stripped.pb.gz)" ' stripped+0x'
}

@test "pprof opens the harness's profile, and agrees with its folded stacks" {
    "$HARNESS" --allocator=system --workload=churn --threads=2 --rounds=1 --scale=0.1 \
        --sample-bytes=4KiB --profile=churn.pb.gz --folded=churn.folded
    run -0 pprof -top -unit=B churn.pb.gz
    contains "$output" "of $(awk '{ sum += $NF } END { printf "%d", sum }' churn.folded)B total"
    contains "$output" ' churn'
}

@test "pprof finds a stripped module's names later, in its unstripped file" {
    strip -o stripped "$PROGRAMS/sites"
    ./stripped all pprof stripped.pb.gz
    contains "$(pprof -top "$PROGRAMS/sites" stripped.pb.gz)" ' churn_small'
}
