#!/usr/bin/env bats
# The script that runs the workloads' controls, and the weak allocator that it uses. Times would
# depend on the machine's load, so the real runs here are judged by memory.
# bats file_tags=plain
load ../support/command

# controls ROW...
controls() {
    printf '%s\n' "$@" >table
    "$ROOT/scripts/controls.sh" table
}

@test "every workload has a control of each kind" {
    names=$(sed -n 's/^ *X(\([a-z_]*\)).*/\1/p' "$ROOT/bench/workloads/registry.c" | tr _ - | sort)
    contains "$names" thread-churn
    for kind in exposes ties; do
        equal "$(awk -v kind=$kind '$1 == kind { sub(/:.*/, "", $6); print $6 }' "$ROOT/scripts/controls.txt" | sort -u)" "$names"
    done
}

@test "a control passes only where the workload meets the weakness as its row says" {
    run -0 controls "exposes memory sparse-blocks system 1 tree:depth=10:walks=1"
    contains "$output" "1 passed, 0 failed, 0 not judged"
    run -1 controls "ties memory sparse-blocks system 1 tree:depth=10:walks=1" "exposes memory sparse-blocks:0 system 1 fragment"
    contains "$output" "0 passed, 2 failed, 0 not judged"
}

@test "a control that could not run, a bad row and an empty table are no pass" {
    run -2 controls "exposes memory no-such-weakness system 1 fragment" "ties memory refill:x system 1 fragment"
    contains "$output" "0 passed, 0 failed, 2 not judged"
    run -2 controls "exposes speed refill system 1 batch"
    contains "$output" "starts with 'exposes speed'"
    run -2 controls "# nothing"
}

# tie_of SPEED ON_OVER_OFF: judges a tie in time on a run whose intervals are so, as LOW,HIGH.
tie_of() {
    mkdir -p bin
    jq -n 'def interval: {value: (add / 2), low: first, high: last};
        {cells: [{allocator: "weak", mode: "off", speed: ($speed | interval)},
                 {allocator: "sound", mode: "on", on_over_off: ($cost | interval)}]}' \
        --argjson speed "[$1]" --argjson cost "[$2]" >run.json
    printf '#!/bin/sh\ncat run.json\n' >bin/memsys-harness
    chmod +x bin/memsys-harness
    BUILD=$(realpath --relative-to="$ROOT" .) controls "ties time none system 1 churn"
}

@test "a tie needs the whole intervals of both the allocators and the modes" {
    run -0 tie_of 0.98,1.02 1.01,1.05
    run -1 tie_of 0.48,0.52 1.01,1.05
    run -1 tie_of 0.98,1.02 0.53,0.57
    contains "$output" "sound on/off 0.55x"
    run -2 tie_of 0.7,1.3 1.01,1.05
}

@test "the weak allocator keeps blocks whole with every weakness" {
    flags=()
    while read -r name; do
        flags+=("--allocator=$name=$ALLOCATORS/weak.so" "--allocator-env=$name:WEAKNESS=$name")
    done < <(sed -n 's/^ *X([A-Z_]*, *"\([a-z-]*\)".*/\1/p' "$ROOT/tests/allocators/weak.c")
    brief "${flags[@]}" --workload=grow,aligned,false-sharing,server,large:sizes=1MiB --threads=2 --verify --quiet
    equal "$(query r.csv "select count(distinct allocator) > 10, group_concat(distinct status) from r")" "1|ok"
}
