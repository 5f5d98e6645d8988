#!/usr/bin/env bats
load ../support/command

STORED=$BATS_FILE_TMPDIR/stored.csv

# The stored latency pass has one round, which is too few to judge.
setup_file() {
    grep -v ,latency, "$ROOT/tests/data/format1.csv" >"$STORED"
}

# altered SQL: the stored results after the statement, on the table `r`, as SQLite writes CSV.
altered() {
    sqlite3 -csv -header :memory: ".import --csv '$STORED' r" "$1; select * from r" >new.csv
}

slowed() {
    altered "update r set wall_ns = wall_ns * 3 / 2 where allocator = 'jemalloc' and workload = 'churn'"
}

@test "a stored format 1 file is the same as itself" {
    cp "$STORED" piped.csv
    run -0 "$HARNESS" compare "$STORED" - --strict <piped.csv
    equal "${lines[-1]}" 'Passed: judged 8 of 15 cells (0 worse, 8 same, 7 not timed); apart from rare stalls, a slowdown of more than 7.4% is ruled out in each.'
}

@test "a latency pass with too few rounds is not judged" {
    run "$HARNESS" compare "$ROOT"/tests/data/format1.csv{,} --json=out.json --junit=out.xml
    is_not_judged latency
    contains "${lines[-1]}" 'a test needs 5'
}

@test "a slowdown fails, and every output says so" {
    slowed
    run -1 "$HARNESS" compare "$STORED" new.csv --json=c.json --junit=c.xml --markdown=c.md --html=c.html
    [[ $(grep -A1 -m1 '^verdict' <<<"$output") =~ worse\ +churn.*\+50\.0% ]]
    contains "${lines[-1]}" 'Failed: judged 8 of 15 cells (4 worse, 4 same'
    equal "$(jq -c '[.exit_status, .counts.worse, .cells[0].workload, (.cells[0].checks.time |
        .verdict, (.change * 100 | round), .low < .change and .change < .high)]' c.json)" \
        '[1,4,"churn","worse",50,true]'
    equal "$(xmllint --xpath 'count(//testcase[starts-with(@name, "churn")]/failure)' c.xml)" 4
    equal "$(grep -c '^| \*\*worse\*\* | churn' c.md)" 4
    contains "$(cat c.html)" 'worse +50.0%</text>'
    run -0 "$HARNESS" compare "$STORED" new.csv --threshold=60%
    run -0 "$HARNESS" compare new.csv "$STORED"
    contains "${lines[-1]}" '4 better'
}

@test "standard output carries nothing but the file that took it" {
    run -0 --separate-stderr "$HARNESS" compare "$STORED" "$STORED" --json=-
    equal "$(jq .counts.same <<<"$output")" 8
}

@test "a missing cell fails unless it is allowed" {
    altered "delete from r where workload = 'tree'"
    run -1 "$HARNESS" compare "$STORED" new.csv
    contains "$output" '--allow-missing'
    run -0 "$HARNESS" compare "$STORED" new.csv --allow-missing
    run -0 "$HARNESS" compare new.csv "$STORED"
    contains "${lines[-1]}" '6 added'
}

@test "comparing nothing never passes" {
    altered "update r set workload = workload || '2'"
    run -2 "$HARNESS" compare "$STORED" new.csv --allow-missing --junit=c.xml
    contains "$output" 'no cell in common'
    contains "$(xmllint --xpath 'string(//error)' c.xml)" 'no cell in common'
    altered "update r set workload_version = 2"
    run -2 "$HARNESS" compare "$STORED" new.csv
    contains "$output" 'workload version changed from 1 to 2'
    altered "delete from r where round + 0 > 4"
    run -2 "$HARNESS" compare "$STORED" new.csv
    contains "$output" 'NEW has 4 usable rounds, and a test needs 5. Measure again with --rounds'
    altered "delete from r where mode <> 'direct'"
    run -2 "$HARNESS" compare new.csv new.csv
    contains "$output" '--absolute'
    run -0 "$HARNESS" compare new.csv new.csv --absolute
    altered "delete from r where mode = 'on'"
    run -2 "$HARNESS" compare new.csv new.csv --max-overhead=5
    contains "$output" '--stats'
}

@test "the budget for stats is judged in NEW" {
    altered "update r set wall_ns = wall_ns * 2 where mode = 'on'"
    run -1 "$HARNESS" compare new.csv new.csv --max-overhead=30
    contains "$output" 'stats budget'
    run -0 "$HARNESS" compare new.csv new.csv --max-overhead=150
}

@test "another CPU model makes timing advice" {
    altered "update r set cpu_model = 'Other', wall_ns = wall_ns * iif(mode = 'direct', 1, 2)"
    run -2 "$HARNESS" compare "$STORED" new.csv
    contains "$output" 'worse (advice)'
    contains "${lines[-1]}" 'Not judged: judged 0 of 15 cells'
    run -2 "$HARNESS" compare "$STORED" new.csv --strict
}

@test "two labels of a stored run are judged against each other" {
    altered "insert into r select * from r where allocator = 'jemalloc';
        update r set allocator = 'copy', wall_ns = wall_ns * 21 / 20 where rowid > 102"
    run -1 "$HARNESS" compare --between=jemalloc,copy new.csv --json=c.json
    equal "$(jq -c '[.settings.threshold, .counts.worse, (.cells[0].checks.time.change * 100 | round)]' c.json)" '[0.03,8,5]'
    run -0 "$HARNESS" compare --between=jemalloc,copy new.csv --threshold=12
    run -2 "$HARNESS" compare --between=jemalloc,cpoy new.csv
    contains "$output" "did you mean 'copy'"
    run -2 "$HARNESS" compare --between=copy,copy new.csv
}

@test "a side that has lost rows is not judged" {
    altered "alter table r add run_rows default 110"
    run -2 "$HARNESS" compare "$STORED" new.csv --allow-missing
    contains "${lines[-1]}" 'NEW all rows: run '
    contains "${lines[-1]}" 'had 110 rows, and only 96 are here'
    run -2 "$HARNESS" compare new.csv "$STORED"
}

@test "what is not judged is 2 in the status, the last line, the JSON and JUnit alike" {
    altered "update r set workload_version = workload_version + 1 where workload = 'tree'"
    run -2 "$HARNESS" compare "$STORED" new.csv --json=out.json --junit=out.xml --markdown=c.md
    is_not_judged 'jemalloc/off tree'
    equal "$(jq .exit_status out.json)" 2
    contains "$(cat c.md)" 'Not judged'
    run -0 "$HARNESS" compare "$STORED" new.csv --allow-missing
}

@test "a stray file in a folder is skipped with a note, but a damaged one is not" {
    mkdir new
    printf 'name,price\nnail,1\n' >new/a.csv
    printf 'workload,params,allocator,mode,threads,time_us,rss_bytes,live_bytes\n' >new/timeline.csv
    run -2 "$HARNESS" compare "$STORED" new
    cp "$STORED" new/r.csv
    run -0 "$HARNESS" compare "$STORED" new
    contains "$output" 'Skipped new/a.csv'
    contains "$output" 'Skipped new/timeline.csv'
    run -2 "$HARNESS" report new/a.csv new/r.csv
    iconv -t UTF-16LE "$STORED" >new/cut.csv
    run -2 "$HARNESS" compare "$STORED" new
    contains "$output" 'new/cut.csv, line 1: this is not UTF-8'
    head -c 3000 "$STORED" >new/cut.csv
    run -2 "$HARNESS" compare "$STORED" new
}

@test "a file from a spreadsheet gives the same verdict" {
    slowed
    run -1 "$HARNESS" compare "$STORED" new.csv
    expected=${lines[-1]%%. *}
    {
        printf '\xef\xbb\xbfMy results;;\r\n\r\n'
        sqlite3 -csv -separator ';' -header :memory: '.import --csv new.csv r' "
            select 'x' as Note, Status, swap_guard as 'Swap Guard', format, run_id, workload, params,
                allocator, mode, threads, round, ops, peak_rss_bytes, live_blocks, allocs, pass,
                replace(printf('%.5E', wall_ns), '.', ',') as WALL_NS,
                iif(allocs = '', '', replace(printf('%.2E', bytes_allocated), '.', ',')) as bytes_allocated
            from r order by cpu_ns" | sed 's/$/\r/'
    } >sheet.csv
    run -1 "$HARNESS" compare "$STORED" sheet.csv
    equal "${lines[-1]%%. *}" "$expected"
}

@test "bad input is refused, and no file is harmed" {
    echo earlier >c.md
    head -c 3000 "$STORED" >cut.csv
    run -2 "$HARNESS" compare "$STORED" cut.csv --markdown=c.md
    [[ $output =~ cut\.csv,\ line\ [0-9]+,\ column\ [0-9]+.*cut\ short ]]
    equal "$(cat c.md)" earlier
    cp "$STORED" base.csv
    run -2 "$HARNESS" compare base.csv "$STORED" --json=./base.csv
    cmp base.csv "$STORED"
    run -2 "$HARNESS" compare base.csv absent.csv
    contains "$output" 'cannot read absent.csv'
    mkdir empty
    run -2 "$HARNESS" compare base.csv empty
    contains "$output" 'no .csv file'
    truncate -s 3G huge.csv
    run -2 "$HARNESS" compare base.csv huge.csv
    contains "$output" 'larger than 2 GiB'
    run -2 "$HARNESS" compare base.csv
    contains "$output" 'BASE and NEW'
}

# bats test_tags=plain
@test "a folder of real shards reads as the whole, and a real leak is worse" {
    plan=("--workload=churn,batch" --allocator=system --threads=1 --rounds=5 --scale=0.01 --retakes=0 --quiet)
    mkdir -p shards/1 shards/2
    "$HARNESS" "${plan[@]}" --csv=whole.csv
    "$HARNESS" "${plan[@]}" --shard=1/2 --csv=shards/1/part.csv
    run -1 "$HARNESS" "${plan[@]}" --shard=2/2 --inject=leak:3 --csv=shards/2/part.csv
    run -1 "$HARNESS" compare whole.csv shards --json=c.json
    equal "$(jq -c '[.counts.missing, .counts.added, (.cells | length), .cells[0].checks.health.verdict]' c.json)" \
        '[0,0,4,"worse"]'
    contains "$(jq -r '.cells[0].reason' c.json)" 'leak, 3 live blocks in 5 of 5 samples'
}
