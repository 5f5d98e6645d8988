#!/usr/bin/env bats
# shellcheck disable=SC2016
# `time --tune` and `--goal`. Most programs here print their own speed, so that no clock decides.
load ../support/command

# A program that is twice as fast on jemalloc, three times if that never purges, and so on.
SPEED='n=100
    case $LD_PRELOAD in *jemalloc*) n=200 ;; esac
    case $MALLOC_CONF in *dirty_decay_ms:-1*) n=$((n + 100)) ;; esac
    case $MALLOC_CONF in *narenas:1*) n=$((n + 50)) ;; esac
    case $MALLOC_CONF in *dirty_decay_ms:0*) n=$((n - 50)) ;; esac'

# tune OPTION... -- PROGRAM...: leaves r.csv and r.json
tune() {
    "$HARNESS" time --tune --allocator=jemalloc --rounds=5 --budget=1h --csv=r.csv --json=r.json \
        --metric='n:higher:n ([0-9]+)' "$@"
}

@test "the best combination wins on fresh rounds, and the saved rows say the same" {
    export MALLOC_CONF=abort_conf:true
    unset GLIBC_TUNABLES
    run -0 --separate-stderr tune -- sh -c "$SPEED"'; echo n $n'
    contains "$output" 'The winner is jemalloc+no-purge+one-arena, at 3.50x the n of system'
    contains "$output" 'from 5 fresh rounds'
    equal "$("$HARNESS" report r.csv)" "$output"
    contains "$(jq -r .deploy.shell r.json)" \
        'LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=abort_conf:true,dirty_decay_ms:-1,muzzy_decay_ms:-1,narenas:1 sh'
    equal "$(jq -c '[.cells[].samples] | unique' r.json)" '[5]'
    equal "$(query r.csv "select max(round + 0) < (select min(round + 0) from r where pass = 'throughput')
        from r where pass = 'search'")" 1
    # A weak contender is dropped early. It is in no table unless it happened to need least memory.
    [ "$(query r.csv "select count(*) from r where allocator = 'system+top-pad' and pass = 'search'")" -le 3 ]
    lacks "$output" 'jemalloc+eager-purge'
    "$HARNESS" report r.csv --json=saved.json --html=r.html --svg=r.svg --chart=tradeoff
    equal "$(jq .deploy saved.json)" "$(jq .deploy r.json)"
    contains "$(cat r.svg)" 'jemalloc+no-purge+one-arena'
}

# bats test_tags=plain
@test "a setting that crashes, prints something else or takes for ever does not win" {
    run -1 tune -- sh -c "$SPEED"'
        case $MALLOC_CONF in
        *dirty_decay_ms:-1*) echo other ;;
        *narenas:1*) kill -SEGV $$ ;;
        *oversize*) sleep 600 ;;
        *background*) n=250 ;;
        esac
        echo n $n'
    equal "$(jq -r .deploy.allocator r.json)" jemalloc+background
    equal "$(jq -r '.outcome.failed | length' r.json)" 2
    contains "$output" 'its output differs'
    contains "$output" SIGSEGV
    contains "$(tr -s '\n ' ' ' <<<"$output")" 'too slow, or hanging: jemalloc+no-oversize'
}

# bats test_tags=plain
@test "settings that use up the budget do not cost the search its fresh rounds" {
    run -0 "$HARNESS" time --tune --allocator=jemalloc --budget=8s --csv=r.csv --json=r.json --rounds=5 \
        --metric='n:higher:n (.)' -- sh -c 'n=1
        case $MALLOC_CONF in *narenas:1* | *percpu* | *oversize*) exec sleep 600 ;; *background*) n=2 ;; esac; echo n $n'
    equal "$(jq -r .deploy.allocator r.json)" jemalloc+background
}

@test "a search without its fresh rounds does not pass" {
    tune -- echo n 1
    sqlite3 -csv -header :memory: '.import r.csv r' 'alter table r drop column run_rows' \
        "select * from r where pass = 'search'" >cut.csv
    run -2 "$HARNESS" report cut.csv
    contains "${lines[-1]}" 'before its fresh rounds'
}

# bats test_tags=plain
@test "a plain allocator that hangs is named, and not waited for beyond the budget" {
    hangs='case $LD_PRELOAD in *jemalloc*) exec sleep 600 ;; esac; echo n 1'
    run -2 "$HARNESS" time --tune --allocator=jemalloc --budget=1s -- sh -c "$hangs"
    contains "$output" 'one run on jemalloc took more than all of it'
    run -2 "$HARNESS" time --tune --allocator=jemalloc --budget=1s --timeout=2s -- sh -c "$hangs"
    contains "$output" 'On jemalloc: timeout'
}

# bats test_tags=plain
@test "what the command sets with env is in the lines to deploy" {
    "$HARNESS" time --allocator=jemalloc --rounds=4 --json=r.json --metric='n:higher:n ([0-9]+)' -- \
        env OTHER=1 PYTHONMALLOC=malloc sh -c "$SPEED"'; echo n $n'
    contains "$(jq -r .deploy.systemd r.json)" 'Environment="PYTHONMALLOC=malloc"'
    lacks "$(jq -r .deploy.dockerfile r.json)" OTHER
}

# bats test_tags=plain
@test "where nothing differs it is a tie at once, and what the user has set is left alone" {
    run -0 tune --allocator-env=jemalloc:MALLOC_CONF=narenas:3 -- echo n 7
    contains "$output" 'It is a tie'
    equal "$(jq .deploy r.json)" null
    [ "$(query r.csv "select count(*) / count(distinct allocator) from r where pass = 'search'")" -le 5 ]
    equal "$(jq -c '[.cells[].samples] | unique' r.json)" '[5]'
    equal "$(query r.csv "select count(*) from r where allocator = 'jemalloc+one-arena'")" 0
    equal "$(query r.csv "select distinct allocator_env from r where allocator = 'jemalloc+background'")" \
        MALLOC_CONF=narenas:3,background_thread:true
}

# bats test_tags=plain
@test "a server is tuned under its load" {
    # With these decided, only the arenas are left to try.
    given=$(printf 'glibc.malloc.%s=0:' hugetlb trim_threshold top_pad tcache_count tcache_max)
    GLIBC_TUNABLES=${given%:} run -0 "$HARNESS" time --tune --allocator=system --rounds=3 --budget=1h --json=r.json \
        --metric='n:higher:n (.)' --ready='test -s speed' --load='cat speed; rm speed' -- \
        sh -c 'n=1; case $GLIBC_TUNABLES in *arena_max=2*) n=2 ;; esac; echo n $n >speed; exec sleep 60'
    equal "$(jq -r '.deploy | .allocator, .package, .dockerfile' r.json)" "system+two-arenas
null
ENV GLIBC_TUNABLES=\"${given}glibc.malloc.arena_max=2\""
}

# bats test_tags=plain
@test "the goal of memory takes the smallest within 3% of the fastest, from a saved file too" {
    run -0 --separate-stderr "$HARNESS" time --goal=memory --rounds=4 --csv=r.csv --allocator=system \
        --variant=system:A={200/30,196/15,190/4} --metric='n:higher:n ([0-9]+)' -- \
        sh -c 'A=${A:-100/1}; echo n ${A%/*}; exec dd if=/dev/zero of=/dev/null bs=${A#*/}M count=1 status=none'
    contains "$output" 'The winner is system:A=196/15,'
    contains "$output" 'Speed against memory'
    equal "$("$HARNESS" report r.csv)" "$output"
}

@test "a search that cannot be done has no winner, and says why" {
    run -2 tune --budget=1ms -- echo n 1
    contains "$output" 'raise it, or name fewer allocators'
    run -1 tune --warm-up=0 -- false
    contains "$output" 'the program failed on system'
    run -2 tune -- env -u LD_PRELOAD /bin/echo n 1
    contains "$output" 'No winner: a run on jemalloc could not be judged'
    equal "$(jq .deploy r.json)" null
    run -2 "$HARNESS" report r.csv --html=r.html
    run -2 "$HARNESS" time --budget=1m -- true
    contains "$output" '--budget is for --tune'
    run -2 tune --stats -- true
    contains "$output" 'do not go together'
}

# bats test_tags=plain
@test "compare fails on a crash or a wrong output that only the search met" {
    tune -- sh -c 'case $BREAK$MALLOC_CONF in
        yes*dirty_decay_ms:-1*) echo other ;;
        yes*narenas:1*) kill -SEGV $$ ;;
        esac; echo n 7'
    mv r.csv base.csv
    BREAK=yes run -1 tune -- sh -c 'case $BREAK$MALLOC_CONF in
        yes*dirty_decay_ms:-1*) echo other ;;
        yes*narenas:1*) kill -SEGV $$ ;;
        esac; echo n 7'
    equal "$(query r.csv "select distinct pass from r where status != 'ok'")" search
    run -1 "$HARNESS" compare --allow-missing base.csv r.csv --json=c.json
    contains "$(jq -c .outcome.failed c.json)" SIGSEGV
    contains "$(jq -c .outcome.failed c.json)" 'its output differs'
    contains "${lines[-1]}" '(search)'
}
