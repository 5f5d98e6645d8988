#!/usr/bin/env bats
# shellcheck disable=SC2016
# `time --suite`. The programs print their own speed, so that no clock decides.
load ../support/command

METRIC="--metric='n:higher:n ([0-9]+)'"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    # speed.sh N [FAULT]: N times as fast on jemalloc, where it may also go wrong.
    echo 'case $LD_PRELOAD in *jemalloc*) eval "$2"; echo "n $1" ;; *) echo n 1 ;; esac' >speed.sh
}

suite() {
    "$HARNESS" time --suite=s.txt --allocator=jemalloc,mimalloc --rounds=2 --warm-up=0 --csv=r.csv --json=r.json "$@"
}

ranked() {
    jq -r '[.ranking[].allocator] | sort | join(" ")' r.json
}

@test "programs and a server are the cases of one ranking, and the saved rows say the same" {
    cat >s.txt <<END
two: $METRIC sh speed.sh 2
same: $METRIC sh speed.sh 2
server: $METRIC --ready='test -s said' --load='cat said; rm said' sh -c 'sh speed.sh 16 >said; exec sleep 60'
END
    run -0 --separate-stderr suite
    contains "$output" 'geometric mean of 3 cases'
    [[ $output =~ jemalloc\ +[^\ ]+\ +4\.00x ]]
    lacks "$output" Dockerfile
    equal "$(query r.csv 'select count(distinct run_id), count(*) from r')" '1|18'
    equal "$(query r.csv 'select distinct workload from r order by 1' | xargs)" 'program:same program:server program:two'
    equal "$("$HARNESS" report r.csv)" "$output"
    "$HARNESS" report r.csv --html=r.html
    contains "$(cat r.html)" 'sh speed.sh 2'
}

@test "an allocator on which one program fails, or prints something else, gets no place" {
    for fault in 'kill -SEGV $$' 'echo other' 'mkdir once 2>&- && exit 3'; do
        printf '%s\n' "fine: $METRIC sh speed.sh 9" "bad: $METRIC sh speed.sh 9 '$fault'" >s.txt
        run -1 suite
        contains "$output" 'Not ranked, because a run failed there: jemalloc (program:bad).'
        contains "$output" 'geometric mean of 2 cases'
        equal "$(ranked)" 'mimalloc system'
    done
}

@test "a program that fails everywhere, or escapes the allocator, is named as left out" {
    printf '%s\n' 'fine: true' 'bad: false' 'escapes: env -u LD_PRELOAD sh speed.sh 1' >s.txt
    run -1 suite
    contains "$(tr -s '\n ' ' ' <<<"$output")" 'for lack of sound figures: program:bad, program:escapes.'
    equal "$(ranked)" 'jemalloc mimalloc system'
}

@test "a file reads the same as an editor saves it" {
    echo text >'in put'
    printf '\xef\xbb\xbfMy programs: \r\n====\r\n\r\n  # one\r\n a-1 :\tX="b \\"c" printenv X # two\r\n\t\r\nb\tcat <"in put"\rc: echo a#b '"'\$*'" >s.txt
    run -0 suite --rounds=1
    contains "$output" 'taken for a title'
    equal "$(query r.csv 'select distinct workload, params from r order by 1')" "program:a-1|env 'X=b \"c' printenv X
program:b|cat < 'in put'
program:c|echo 'a#b' '\$*'"
}

@test "a bad file is refused with its line, before anything runs" {
    refused() {
        printf '%b' "$1" >s.txt
        run -2 suite
        contains "$output" "s.txt: $2"
        [ ! -e r.csv ] && [ ! -e ran ]
    }
    first='a: touch ran\n'
    refused '# none\n' 'it names no program'
    refused "sh speed.sh\n$first" "line 1: 'sh speed.sh' is not NAME: COMMAND"
    refused "${first}a: true" "line 2: 'a' is the name of line 1 too"
    refused "${first}b: X=1" "line 2: 'b' has no command"
    refused "${first}b: echo 'x" 'line 2: a quote'
    refused "${first}b: echo x | cat" "line 2: no shell runs the command, so '|'"
    refused "${first}b: echo \"\$HOME\"" "line 2: no shell runs the command, so '\$'"
    refused "${first}b: echo \xe2\x80\x9cx" 'line 2: it has a typographic'
    refused "${first}b: --rounds=2 true" "line 2: '--rounds=2' is unknown"
    refused "${first}b: cat <gone" "line 2: --input: cannot read 'gone'"
    refused "${first}b: ./gone" "line 2: './gone'"
    refused '\xff\xfea\0:\0' 'it is UTF-16'
    refused "$(seq -f 'p%g: true' 201)" 'line 201: a suite has at most 200'
    run -2 suite --input=speed.sh
    contains "$output" 'write them on its line'
    run -2 suite --tune
    run -2 suite -- true
    echo 'a: true' >s.txt
    run -2 suite --csv=s.txt
    equal "$(cat s.txt)" 'a: true'
}

# bats test_tags=plain
@test "an allocator that fails one program does not hand its win on another to the next" {
    cat >fast <<'END'
case $LD_PRELOAD in *jemalloc*) echo n 4 ;; *mimalloc*) echo n 2 ;; *) echo n 1 ;; esac
END
    cat >frail <<'END'
case $LD_PRELOAD in *jemalloc*) exit 1 ;; *) echo n 1 ;; esac
END
    printf "%s: --metric='n:higher:n (.)' sh %s\n" fast fast frail frail >suite.txt
    run -1 "$HARNESS" time --suite=suite.txt --rounds=4 --allocator=jemalloc,mimalloc
    grep -E '^fast +jemalloc ' <<<"$output"
    equal "$(grep -cE '^mimalloc +fastest' <<<"$output")" 0
}
