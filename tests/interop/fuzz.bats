#!/usr/bin/env bats
# A short run of each libFuzzer target: a fixed seed and a fixed number of inputs.
load ../support/command

# fuzz TARGET INPUTS FEWEST_EDGES: too few edges mean that the inputs stop at the front door.
fuzz() {
    run -0 "$ROOT/scripts/fuzz.sh" "$1" "$PWD" -seed=1 -runs="$2" -reload=0
    contains "$output" "Done $2 runs"
    [[ $output =~ ([0-9]+)\ edges ]]
    [ "${BASH_REMATCH[1]}" -ge "$3" ]
}

@test "hostile results pass through the reader, the analysis and every renderer" {
    fuzz results 400 2000
}

@test "hostile reports of exec are refused, or pass through report and compare" {
    fuzz exec 5000 900
}

@test "hostile traces are refused, or hold only calls that a program could make" {
    fuzz trace 3000 100
}

@test "hostile suppressions keep the totals whole, and patterns match as globs do" {
    fuzz suppressions 50000 150
}

@test "hostile output gives metrics that a row holds, or a message" {
    fuzz metrics 5000 150
}

@test "hostile suites give whole programs, or a message" {
    fuzz suite 20000 60
}

@test "hostile command lines give settings in range, or a message" {
    fuzz options 2000 350
}
