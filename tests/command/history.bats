#!/usr/bin/env bats
# history, on invented runs whose truth is known, and the commit that real runs carry.
load ../support/command

OUTPUTS=(--json=out.json --junit=out.xml)

# invent COUNT [AWK]: runs/1.csv and so on, of the commits c1 and so on, with 1% of noise. For each
# row the statements see n and workload, and may change the other variables.
invent() {
    rm -rf runs && mkdir runs
    awk -v count="$1" 'BEGIN {
        split("churn batch", workloads)
        for (n = 1; n <= count; n++) {
            file = "runs/" n ".csv"
            print "format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns," \
                "peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard,commit,date,cpu_model" >file
            for (w = 1; w <= 2; w++) for (round = 1; round <= 3; round++) {
                workload = workloads[w]; ratio = 0.5; speed = 1; rss = 8388608; cpu = "one"
                status = "ok"; commit = "c" n; date = sprintf("2026-01-01T00:%02d:00Z", n); skip = 0
                '"${2:-}"'
                seed = (seed * 1103 + 12345) % 65537
                ratio *= 1 + (seed / 65537 - 0.5) / 25
                row = "1,r" n "," workload ",,%s,1," round ",%s,1000,%d,%d,0,,,held," commit "," date "," cpu "\n"
                if (skip) continue
                printf row, "system,direct", "ok", 1e6 * speed, 8388608 >file
                printf row, "mine,off", status, 1e6 * speed * ratio, rss >file
            }
            close(file)
        }
    }'
}

changes() {
    jq -r '[.changes[] | "\(.commit) \(.workload) \(.check) \(.change * 10 | round)"] | join("; ")' out.json
}

@test "a step is named by its first commit in every output, and fails until it is accepted" {
    invent 20 'if (n >= 12 && workload == "churn") ratio *= 1.3'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}" --markdown=out.md --html=out.html
    equal "$(changes)" 'c12 churn time 3'
    equal "$(jq -c '[.outcome.result, .runs, .changes[0].previous_commit, .changes[0].kind]' out.json)" '["failed",20,"c11","step"]'
    [[ $output =~ c12\ +churn\ x1\ +mine/off\ +time\ +0.50x\ +0.65x\ +\+30.6%\ +fails ]]
    contains "${lines[-1]}" '--accept=c12'
    contains "$(cat out.md)" '| c12 '
    equal "$(xmllint --xpath 'count(//failure)' out.xml)" 1
    equal "$(grep -o 'aria-label="Trend of time[^"]*"' out.html | xargs)" 'aria-label=Trend of time: batch x1 aria-label=Trend of time: churn x1'
    contains "$(cat out.html)" 'worse from here at c12'

    run -1 "$HARNESS" history runs --accept=c11,c13,c99
    contains "$output" "no run is of the commit 'c99'"
    run -0 "$HARNESS" history runs --accept=c12
    contains "$output" accepted
    run -0 "$HARNESS" history runs --threshold=40
}

@test "a step that was mended, or was for the better, passes; an older acceptance covers no new one" {
    invent 24 'if (n >= 8 && n < 16 && workload == "churn") ratio *= 1.3; if (n >= 5 && workload == "batch") rss /= 2'
    run -0 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" 'c5 batch peak_rss -5; c8 churn time 3; c16 churn time -2'
    invent 24 'if (workload == "churn") rss *= (n >= 8) + (n >= 16) + 1'
    run -1 "$HARNESS" history runs --accept=c8
    contains "${lines[-1]}" 'peak RSS: +50.0% since c16'
}

@test "a rise fails until it is made up for or accepted, whatever steps follow it" {
    invent 24 'if (n >= 8) rss *= n < 16 ? 2 : 1.5'
    run -1 "$HARNESS" history runs
    contains "${lines[-1]}" '+50.0% since c8;'
    invent 24 'if (n >= 8) rss *= n < 16 ? 1.5 : 1.8'
    run -1 "$HARNESS" history runs --accept=c16
    contains "${lines[-1]}" '+50.0% since c8;'
    run -0 "$HARNESS" history runs --accept=c8,c16
    # The gain at c18 mends c6, though the accepted c12 keeps the level high.
    invent 24 'rss *= (n >= 6 && n < 18 ? 1.25 : 1) * (n >= 12 ? 2 : 1)'
    run -0 "$HARNESS" history runs --accept=c12
    invent 24 'if (w == 1 && (n >= 6 && n < 12 || n >= 18)) rss *= 2'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(jq -c '[.changes[] | select(.fails).commit]' out.json)" '["c18"]'
}

@test "a rise is not cleared by ceasing to measure it, and a sound figure may retire" {
    invent 14 'if (w == 2) { skip = n > 12; if (n >= 6) rss *= 1.5 }'
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'mine/off batch x1 peak RSS'
    contains "${lines[-1]}" 'worse since c6'
    run -0 "$HARNESS" history runs --allow-missing
    run -0 "$HARNESS" history runs --accept=c6
    invent 14 'skip = w == 2 && n > 12'
    run -0 "$HARNESS" history runs
}

@test "a step after runs that crashed names every commit that could have done it" {
    invent 16 'if (n == 7 || n == 8) status = "crash"; if (n >= 7 && w == 1) rss *= 1.5'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    contains "${lines[-1]}" '+50.0% since one of c7 to c9;'
    [[ $output =~ one\ of\ c7\ to\ c9\ +churn ]]
    equal "$(jq -c '.changes[] | [.previous_commit, .earliest_commit, .commit]' out.json)" '["c6","c7","c9"]'
}

@test "a faint step takes the commit of a clear one beside it, and a clear one keeps its own" {
    invent 20 'if (n >= (workload == "batch" ? 11 : 13)) ratio *= 1.3; if (workload == "batch") ratio *= 1 + n * 3 % 5 / 30'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" 'c13 batch time 3; c13 churn time 3'
    invent 20 'if (n >= (workload == "batch" ? 11 : 13)) ratio *= 1.3'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" 'c11 batch time 3; c13 churn time 3'
}

@test "a creep fails, and accepting it does not cover what it adds later" {
    invent 50 'if (n > 10 && workload == "churn") ratio *= 1.007 ^ (n - 10)'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(jq -c '[.changes[] | .kind, (.change * 10 | round)]' out.json)" '["creep",3]'
    run -1 "$HARNESS" history runs --accept=c30
    run -0 "$HARNESS" history runs --accept=c48
}

@test "a change of machine is no step, and hides no earlier one" {
    moved='if (n > 12) { cpu = "two"; ratio *= 1.5; rss *= 2 }'
    invent 20 "$moved"
    run -0 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" ''
    contains "$output" 'The machine changed at c13, so a step'
    for bridged in 'cpu = n % 2' "$moved; if (n == 13) commit = \"c12\""; do
        invent 20 "$bridged"
        run -0 "$HARNESS" history runs
        lacks "$output" 'changed at'
    done
    invent 20 "$moved; if (n >= 6 && workload == \"churn\") ratio *= 1.3"
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" 'c6 churn time 3'
    invent 14 "$moved"
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'mine/off batch x1 time'
    contains "${lines[-1]}" '2 runs on the latest machine'
}

@test "a machine that slows down is no step, and what it could explain is no pass" {
    invent 20 'if (n >= 12) speed = 2'
    run -0 "$HARNESS" history runs
    invent 20 'if (n >= 12) { speed = 2; ratio *= 1.2 }'
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'mine/off batch x1 time'
    equal "$(changes)" ''
    run -0 "$HARNESS" history runs --accept=c12
}

@test "a program that slows down with its reference is caught by its own time" {
    invent 20 'skip = w == 2; workload = "program"; if (n >= 12) speed = 2'
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" 'c12 program own_time 10; c12 program own_time 10'
    invent 20 'skip = w == 2; workload = "program"; if (n >= 12) speed = 1.2'
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'system/direct program x1 own time'
}

@test "counts are followed across machines, but not across toolchains, and one run makes a level" {
    # counted INSTRUCTIONS SYSTEM_CALLS LIBC: awk's expressions of n. Each run has another machine.
    counted() {
        invent 8 'skip = w == 2 || round > 1; cpu = n'
        for n in 1 2 3 4 5 6 7 8; do
            awk -v n=$n "NR == 1 { print \$0 \",timer,pass,instructions,system_calls,libc\"; next }
                { print \$0 \",instructions,instructions,\" ($1) \",\" ($2) \",\" ($3) }" runs/$n.csv >row.csv
            mv row.csv runs/$n.csv
        done
    }
    counted '50000 + n' 0 1
    run -0 "$HARNESS" history runs
    lacks "$output" 'changed at'
    counted 'n < 8 ? 50000 : 50500' 'n < 4 ? 0 : 9' 1
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes)" 'c4 churn system_calls 90; c8 churn instructions 0'
    contains "$output" '50.5/op'
    run -0 "$HARNESS" history runs --accept=c4,c8
    counted 'n < 3 ? 50000 : 60000' 0 'n < 3'
    run -0 "$HARNESS" history runs
    contains "$output" 'or seed changed at c3,'
}

@test "one slow run is no step, and no pass while it is the latest" {
    invent 20 'if (n == 12) ratio *= 2'
    run -0 "$HARNESS" history runs
    rm runs/1[3-9].csv runs/20.csv
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'mine/off batch x1 time'
    contains "${lines[-1]}" 'has yet to stay'
}

@test "too few runs, or too noisy ones, are not judged" {
    invent 4
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'mine/off batch x1 time'
    contains "${lines[-1]}" 'needs 5'
    contains "$output" 'mine/off churn x1 time'
    invent 12 'ratio *= 1 + n * 7 % 5 / 5'
    run -2 "$HARNESS" history runs
    contains "${lines[-1]}" 'could hide a step'
}

@test "a run that cannot be read is not judged, and the rest still are" {
    invent 12
    cp runs/12.csv whole.csv
    for damage in 'head -c 400' 'head -c 0' 'tr a-z n-za-m' 'sed s/2026-01-01/1.1.26/'; do
        $damage <whole.csv >runs/12.csv
        run "$HARNESS" history runs "${OUTPUTS[@]}"
        is_not_judged 'file 12 of 12'
        contains "${lines[-1]}" runs/12.csv
        equal "$(jq .runs out.json)" 11
    done
    run -0 "$HARNESS" history runs --allow-missing
    rm runs/*
    run -2 "$HARNESS" history runs
    contains "$output" 'has no .csv file'
}

@test "a latest run that failed, or lacks a cell, is no pass; an earlier one has no say" {
    invent 12 'if (n == 12 && round == 2) status = "crash"'
    run -1 "$HARNESS" history runs
    contains "${lines[-1]}" crash
    invent 12 'if (n == 6) status = "crash"'
    run -0 "$HARNESS" history runs
    invent 12 'skip = n == 12 && workload == "batch"'
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'mine/off batch x1 time'
    run -0 "$HARNESS" history runs --allow-missing
    invent 12
    sed -i '1s/$/,run_rows/; 2,$s/$/,13/' runs/12.csv
    run "$HARNESS" history runs "${OUTPUTS[@]}"
    is_not_judged 'all rows'
}

@test "runs go by their dates, however they are filed, and a copy counts once" {
    invent 20 'date = sprintf("2026-01-%02d", 21 - n); if (n <= 8 && workload == "churn") ratio *= 1.3'
    cat runs/1?.csv >runs/joined.csv
    rm runs/1[0-5].csv
    run -1 "$HARNESS" history runs "${OUTPUTS[@]}"
    equal "$(changes), $(jq .runs out.json)" 'c8 churn time 3, 20'
}

@test "a commit's name stays text" {
    invent 12 'commit = "<b>@all\033[31m" n; if (n >= 6) ratio *= 2'
    run -1 "$HARNESS" history runs --html=out.html --markdown=out.md
    lacks "$output" $'\033'
    lacks "$(cat out.html out.md)" '<b>@'
}

@test "files without a commit or a date open" {
    run -2 "$HARNESS" history "$ROOT/tests/data/baseline-0.1.0.csv" "$ROOT/tests/data/format1.csv" --json=out.json
    contains "${lines[-1]}" 'Not judged: '
    equal "$(jq .runs out.json)" 3
    contains "$(jq -r .latest_commit out.json)" run-
}

@test "rows carry the commit of the checkout, or that which is given, and its date" {
    export GIT_CEILING_DIRECTORIES=${PWD%/*}
    stamp() {
        brief_churn --allocator=system --quiet "$@" >/dev/null
        query r.csv "select distinct commit_, date from (select \"commit\" commit_, date from r)"
    }
    [[ $(stamp) =~ ^\|20..-..-..T..:..:..Z$ ]]
    git init -q .
    for day in 03 04; do
        GIT_COMMITTER_DATE="2001-02-$day 12:00 +0100" git -c user.name=a -c user.email=a@b commit -q --allow-empty -m $day
    done
    equal "$(stamp)" "$(git rev-parse HEAD)|2001-02-04T11:00:00Z"
    older=$(git rev-parse --short=8 HEAD^)
    equal "$(stamp --commit="$older")" "$older|2001-02-03T11:00:00Z"
    git tag v1
    [[ $(stamp --commit=v1) == v1\|20[2-9]* ]]
    run -2 brief_churn --commit=$'a\nb'
    contains "$output" 'not printable'
}
