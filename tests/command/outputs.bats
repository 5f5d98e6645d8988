#!/usr/bin/env bats
# What holds for the outputs of every command.
# shellcheck disable=SC2016,SC2094 # reading and writing one file is the point
load ../support/command

# spares FILE ARGUMENT...: the command is refused, and leaves the folder as it was.
spares() {
    local file=$1 before
    shift
    before=$(cksum <"$file" && ls -R)
    run -2 "$HARNESS" "$@"
    contains "$output" 'is an input of this command'
    equal "$(cksum <"$file" && ls -R)" "$before"
}

@test "no output replaces a trace, a program, its input or its suppressions" {
    cp "$ROOT/tests/data/version1.trace" t
    ln -s t soft
    ln t hard
    for name in t soft hard; do
        spares t --workload=replay:file=t --allocator=system --csv=$name
    done
    spares t soak --threads=3 --workload=replay:file=soft --allocator=system --junit=t
    echo leak:nothing >s
    spares s exec --leaks --suppressions=s --json=s -- true
    spares s exec --record=s -- cat s
    spares s exec --profile=s -- cat <s
    spares s time --allocator=system --input=s --csv=./s -- cat
    mkdir bin
    cp /bin/true bin/mine
    PATH=$PWD/bin:$PATH spares bin/mine time --allocator=system --json=bin/mine -- mine
    spares bin/mine exec --json=bin/mine -- bin/mine
}

@test "no output replaces an allocator or saved results" {
    cp "$ALLOCATORS/weak.so" lib.so
    for command in run check stress soak; do
        spares lib.so $command --allocator=./lib.so --json=lib.so
    done
    mkdir saved
    cp "$ROOT/tests/data/format1.csv" saved/r.csv
    spares saved/r.csv report saved --html=saved/r.csv
    spares saved/r.csv report - --json=saved/r.csv <saved/r.csv
    spares saved/r.csv compare "$ROOT/tests/data/format1.csv" saved --junit=saved/r.csv
}

@test "a failed write beside a finding is exit status 2" {
    run -1 brief_churn --allocator=system --inject=leak
    run -2 brief_churn --allocator=system --inject=leak --json=/dev/full
    run -2 sh -c '"$0" report r.csv >/dev/full' "$HARNESS"
    careless=(check --allocator="$ALLOCATORS/careless.so")
    run -1 "$HARNESS" "${careless[@]}"
    run -2 "$HARNESS" "${careless[@]}" --junit=/dev/full --json=kept.json
    equal "$(jq .finding kept.json)" true
    leaking=(--leaks -- perl -e 1)
    run -1 "$HARNESS" exec "${leaking[@]}"
    run -2 "$HARNESS" exec --json=/dev/full "${leaking[@]}"
}

@test "a command that cannot do its job leaves no earlier pass in its JSON or JUnit" {
    "$HARNESS" report "$ROOT/tests/data/baseline-0.1.0.csv" --json=passed.json --junit=passed.xml
    for words in 'compare absent.csv absent.csv' 'compare one' 'report absent.csv' 'history absent' \
        {run,check,stress,soak}' --allocator=absent' 'gate ./absent ./absent' 'time -- ./absent' \
        'time --allocator=system --metric=n:higher:(x) -- true' 'exec --lost -- ./absent'; do
        read -r command rest <<<"$words"
        cp passed.json out.json
        cp passed.xml out.xml
        # shellcheck disable=SC2086 # several words
        run "$HARNESS" "$command" --json=out.json --junit=out.xml $rest
        is_not_judged "$command"
    done
    run -2 --separate-stderr "$HARNESS" compare absent.csv absent.csv --json=-
    equal "$(jq -c '[.exit_status, .outcome.result]' <<<"$output")" '[2,"not judged"]'
}

@test "nor does it replace what it would have read" {
    echo '{"mine": 1}' >mine.json
    cp "$ROOT/tests/data/version1.trace" t
    run -2 "$HARNESS" compare mine.json --json=./mine.json
    run -2 "$HARNESS" time --input=mine.json --json=mine.json
    run -2 "$HARNESS" --csv=absent/r.csv --workload=replay:file=t --junit=t
    equal "$(cat mine.json)" '{"mine": 1}'
    cmp t "$ROOT/tests/data/version1.trace"
}

@test "a failed write takes a pass back everywhere, and the JSON keeps its figures" {
    run brief_churn --allocator=system --csv=/dev/full --json=out.json --junit=out.xml
    is_not_judged run
    equal "$(jq '.cells | length > 0' out.json)" true
}
