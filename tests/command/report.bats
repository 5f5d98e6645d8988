#!/usr/bin/env bats
load ../support/command

STORED=$ROOT/tests/data/format1.csv

# bats test_tags=plain
@test "saved results give the tables that their run printed" {
    "$HARNESS" --workload=churn --allocator=system,jemalloc --stats --threads=1 --rounds=2 \
        --scale=0.01 --retakes=0 --csv=saved.csv >run.txt
    "$HARNESS" report saved.csv >report.txt
    diff run.txt report.txt
}

@test "a row whose allocs and frees differ fails, though it has no live block" {
    for frees in 99 100 101; do
        printf '%s\n' format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,frees,bytes_allocated,swap_guard \
            "1,r,churn,,system,on,1,1,ok,100,1000,4096,0,100,$frees,800,held" >"$frees.csv"
    done
    run -0 "$HARNESS" report 100.csv
    run -1 "$HARNESS" report 99.csv
    contains "${lines[-1]}" '100 allocs but 99 frees'
    run -1 "$HARNESS" compare 100.csv 101.csv
    contains "${lines[-1]}" '100 allocs but 101 frees'
}

@test "a row whose bytes do not balance fails, though it has no live block" {
    for freed in 1 800; do
        printf '%s\n' format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,bytes_freed,swap_guard \
            "1,r,churn,,system,on,1,1,ok,100,1000,4096,0,100,800,$freed,held" >"$freed.csv"
    done
    run -0 "$HARNESS" report 800.csv
    run -1 "$HARNESS" report 1.csv
    contains "${lines[-1]}" '800 bytes allocated but 1 freed'
}

@test "an allocator that crashed in one round of one workload has no place" {
    # ranked CELL: who has a place, and in how many cases, if that cell crashes in its last round.
    ranked() {
        echo format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard >r.csv
        printf '1,a,%s,ok,9,1000,0,0,,,held\n' {churn,tree},,{system\,direct,{system,a,b}\,{off,on}},1,{1,2,3} |
            sed "/$1,1,3/s/,ok,/,crash,/" >>r.csv
        places=$("$HARNESS" report r.csv --json=- | jq -r '.ranking[].allocator' | sort | xargs)
        run -1 "$HARNESS" report r.csv
    }
    for mode in off on; do
        ranked "tree,,b,$mode"
        equal "$places" 'a system'
        contains "$output" 'geometric mean of 2 cases'
        contains "$output" 'Not ranked, because a run failed there: b (tree/1).'
    done
    ranked tree,,system,direct
    equal "$places" 'a b system'
    contains "$output" 'geometric mean of 1 case'
}

@test "every chart can stand alone as SVG" {
    for chart in ranking workloads scaling modes latency timeline; do
        "$HARNESS" report "$STORED" --svg=chart.svg "--chart=$chart"
        text=$(xmllint --xpath '//*[local-name() = "text"]/text()' chart.svg)
        contains "$text" jemalloc
        run -1 grep -iE '[ML",-](nan|inf)' chart.svg
    done
}

@test "a chart shows the figure that the table gives" {
    speed=$("$HARNESS" report "$STORED" | grep -m1 -E '^ +jemalloc' | grep -oE '[0-9.]+x')
    run -0 "$HARNESS" report "$STORED" --svg=- --chart=workloads
    contains "$output" ">${speed%x}×</text>"
}

@test "a soak is drawn as memory over time, and is no timing" {
    grep -E '^format|,timeline,' "$STORED" | sed '2,$s/,timeline,/,soak,/' >soak.csv
    run -0 "$HARNESS" report soak.csv --svg=- --chart=timeline
    contains "$output" 'fragment (soak)'
    run -2 "$HARNESS" report soak.csv --svg=speed.svg --chart=workloads
    contains "$output" 'They can give: timeline'
    [ ! -e speed.svg ]
    run -2 "$HARNESS" compare soak.csv soak.csv --absolute
    contains "$output" 'no timing in common'
}

@test "a label stays text everywhere" {
    label='=a|b<script>*x*&@me'
    sed "/,latency,/d; s/,jemalloc,5/,'${label/&/\\&},5/" "$STORED" >odd.csv
    "$HARNESS" report odd.csv --html=r.html --markdown=r.md --svg=r.svg
    "$HARNESS" compare odd.csv odd.csv --html=c.html --markdown=c.md --json=c.json --junit=c.xml
    run -1 grep -l '<script' r.html r.md r.svg c.html c.md c.xml
    contains "$(cat r.md)" '=a\|b&lt;script&gt;\*x\*&amp;<span>@</span>me'
    equal "$(jq -r '.cells[0].allocator' c.json)" "$label"
    equal "$(xmllint --xpath 'string(//testcase[@name = "tree x1"]/@classname)' c.xml)" "$label/off"
}

@test "findings are shown, with the exit status of their run" {
    sed '2s/,ok,/,crash,/' "$STORED" >crashed.csv
    run -1 "$HARNESS" report crashed.csv --html=r.html
    contains "$output" crash
    contains "$(cat r.html)" '<td class="bad">crash</td>'
}

@test "an unknown label, no results, or an output over the input is refused" {
    run -2 "$HARNESS" report "$STORED" --against=jemaloc
    contains "$output" "did you mean 'jemalloc'"
    run -2 "$HARNESS" report
    mkdir folder
    cp "$STORED" folder/saved.csv
    run -2 "$HARNESS" report folder --markdown=folder/saved.csv
    cmp "$STORED" folder/saved.csv
}

@test "a report names its work, and every library that ran under a label" {
    brief --workload=churn:live=77 --threads=1 --seed=5 --allocator=mine=jemalloc --csv=old.csv
    brief --workload=churn:live=77 --threads=1 --seed=5 --allocator=mine=mimalloc --csv=new.csv
    run -0 "$HARNESS" report old.csv new.csv
    for part in libjemalloc libmimalloc :live=77: "--scale=0.01 --seed=5"; do
        contains "$output" "$part"
    done
}

@test "a name that is too long for its column is wrapped between its parts" {
    brief --workload=replay --allocator=mimalloc --stats --details --rounds=2 >out
    run -0 sed -n '/^Cost of stats/,/^$/p' out
    contains "$output" python3-
    contains "$output" sqlite3-
    [ "$(wc -L <out)" -le 100 ]
}

@test "the cost of a slow operation is not in scientific notation" {
    printf '%s\n' format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard \
        1,a,large,,system,off,1,1,ok,1,1000000,0,0,,,held 1,a,large,,system,on,1,1,ok,1,1250000,0,0,1,1,held >slow.csv
    contains "$("$HARNESS" report slow.csv)" +250k
}

@test "short runs that add up to enough rounds get no warning of too few" {
    brief_churn --allocator=system --rounds=4 --csv=one.csv
    brief_churn --allocator=system --rounds=4 --csv=two.csv
    contains "$("$HARNESS" report one.csv)" "fewer than 8 rounds"
    lacks "$("$HARNESS" report one.csv two.csv)" "fewer than 8 rounds"
}

@test "the first rows of the baseline of 0.1.0 open whole, and are ranked against system in their own mode" {
    "$HARNESS" report "$ROOT/tests/data/baseline-0.1.0.csv" --json=r.json
    equal "$(jq '.samples | length' r.json)" 50
    equal "$(jq -r '.ranking[] | "\(.allocator) \(.speed.value * 1e4 | round) \(.memory.value * 1e4 | round)"' r.json | paste -sd,)" \
        "tcmalloc 25242 10937,mimalloc 25020 12608,jemalloc 17279 11783,system 10000 10000"
}

@test "slices that are too many, or do not add up, leave the totals to judge by" {
    # rows COUNT: a sample with twice the reference's total, and slices that claim a tenth.
    rows() {
        local round ones tens
        ones=$(yes 1 | head -"$1" | paste -sd' ')
        tens=${ones//1/10}
        echo format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard,slices,slice_ns
        for round in 1 2 3; do
            echo "1,a,churn,,system,direct,1,$round,ok,9,$((10 * $1)),0,,,,,$1,$tens"
            echo "1,a,churn,,mine,off,1,$round,ok,9,$((20 * $1)),0,0,,,held,$1,$ones"
        done
    }
    for count in 4 2560; do
        equal "$(rows "$count" | "$HARNESS" report - --json=- | jq '.ranking[] | select(.allocator == "mine").speed.value * 100 | round')" 50
    done
}

@test "a fault of measurement, the wins and losses, and the timers' verdict are in every format" {
    # cell WORKLOAD ALLOCATOR MODE TIMER MILLISECONDS [STARTUP_NS]: eight rounds that differ by a little.
    cell() {
        for round in {1..8}; do
            echo "1,a,$1,,$2,$3,1,$round,ok,9,$(($5 * 1000000 + round * 999)),0,0,,,held,$4,${6:-},Linux"
        done
    }
    {
        echo format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard,timer,startup_ns,kernel
        for work in one:100:105 two:100:55 three:800:840; do
            IFS=: read -r name off on <<<"$work"
            cell "$name" system off internal 200
            cell "$name" mine off internal "$off"
            cell "$name" mine on internal "$on"
        done
        cell one system off hyperfine 123 1
        cell one mine off hyperfine 100 1
    } >r.csv
    "$HARNESS" report r.csv >r.txt
    "$HARNESS" report r.csv --markdown=r.md --html=r.html --json=r.json
    for file in r.txt r.md r.html; do
        for part in "Stats cost +5.0%" "mine on two/1" "0.25x on three/1" "hyperfine disagrees" "it gives 1.23x"; do
            contains "$(cat "$file")" "$part"
        done
    done
    equal "$(jq -c '[.stats_cost | .cases, .faults[].workload], [.timers.verdict],
        (.ranking[] | select(.allocator == "mine") | [.speed_wins, .speed_losses, .speed_worst_case.workload])' r.json | paste -sd' ')" \
        '[2,"two"] ["disagree"] [2,1,"three"]'
}

@test "lost CPU time is a warning once it befalls more samples than are trimmed" {
    report_with_lost() {
        {
            echo format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,warnings,swap_guard
            for round in {1..10}; do
                echo "1,a,churn,,system,off,1,$round,ok,9,1000,0,0,,,$( ((round > $1)) || echo lost-cpu),held"
            done
        } | "$HARNESS" report -
    }
    run -0 report_with_lost 2
    lacks "$output" Warnings
    run -0 report_with_lost 3
    contains "$output" "3 of 10 samples lost their CPU"
}

@test "a row that is called ok does not pass with failed allocations, or without its balance" {
    edited() {
        sqlite3 :memory: ".import --csv '$STORED' r" "update r set $1 where mode = 'on'" \
            '.headers on' '.mode csv' 'select * from r' >edited.csv
    }
    edited 'failed = 9'
    run -1 "$HARNESS" report edited.csv
    contains "${lines[-1]}" '9 allocations failed'
    edited "live_blocks = ''"
    run -2 "$HARNESS" report edited.csv
    contains "${lines[-1]}" 'lacks live_blocks'
}
