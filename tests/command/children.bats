#!/usr/bin/env bats
# Every command reads its workers, and how they ended, in the same way.
load ../support/command

# verdicts WRECK: the status that run, soak and stress each give.
verdicts() {
    local allocator=("--allocator=w=$ALLOCATORS/wrecking.so" "--allocator-env=w:WRECK=$1")
    run -1 brief_churn "${allocator[@]}"
    run -1 "$HARNESS" soak "${allocator[@]}" --workload=churn --duration=200ms --threads=1 --scale=0.002 --csv=s.csv
    run -1 "$HARNESS" stress "${allocator[@]}" --duration=500ms --threads=1 --json=s.json
    found="$(query r.csv "select status from r where allocator = 'w'") $(query s.csv 'select status from r') $(jq -r .status s.json)"
}

@test "SIGKILL is oom in every command" {
    verdicts kill
    equal "$found" "oom oom oom"
}

@test "a report that the allocator wrote over is not believed" {
    # From the channel's start, and then from within the message.
    for from in 0 1400; do
        verdicts "$from"
        equal "$found" "corrupt corrupt corrupt"
        contains "$(cat r.csv)" "a stray write damaged"
    done
}
