#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031
# `time` ranks only runs that were served by their allocator, and did the same work.
load ../support/command

# try OPTION... -- PROGRAM...: leaves r.csv, r.json and r.xml
try() {
    "$HARNESS" time --allocator=mimalloc --rounds=3 --csv=r.csv --json=r.json --junit=r.xml "$@"
}

# unjudged CAUSE OPTION... -- PROGRAM...: every output says so, and so does the saved file.
unjudged() {
    run -2 try "${@:2}"
    [[ ${lines[-1]} == 'Not judged: '*"$1"* ]] || equal "${lines[-1]}" "Not judged: ... $1"
    lacks "$output" Ranking
    equal "$(jq -c '[.outcome.result, .outcome.failed, .ranking]' r.json)" '["not judged",[],[]]'
    contains "$(jq -r '.outcome.not_judged[].reason' r.json)" "$1"
    contains "$(cat r.xml)" '<error'
    lacks "$(cat r.xml)" '<failure'
    equal "$(query r.csv "select distinct wall_ns, served_by from r where status = 'unjudged'")" '|'
    local live=${lines[-1]}
    run -2 "$HARNESS" report r.csv
    equal "${lines[-1]}" "$live"
}

@test "a wrapper that sets or clears LD_PRELOAD gives no ranking, and no more rounds" {
    printf '%s\n' 'export LD_PRELOAD=libjemalloc.so.2' 'exec "$@"' >entry.sh
    unjudged 'libjemalloc.so.2, and was started with LD_PRELOAD=libjemalloc.so.2' -- sh entry.sh /bin/true
    equal "$(query r.csv 'select count(*), max(status), min(status) from r')" '2|unjudged|unjudged'
    unjudged 'libc.so.6, and was started without LD_PRELOAD' -- env -i /bin/true
}

@test "every run is looked at, and every process, also one that a thread starts" {
    unjudged 'without LD_PRELOAD' --warm-up=0 -- \
        sh -c 'echo >>runs; [ "$(wc -l <runs)" -le 2 ] || env -u LD_PRELOAD cat /dev/null; true'
    equal "$(query r.csv "select round from r where status = 'unjudged'")" 2
    unjudged "true' took malloc" --warm-up=0 -- /usr/bin/python3 -S -c 'import os, threading
threading.Thread(target=lambda: os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)).start()'
}

@test "a thread other than the first may exec, also once the first has ended" {
    cat >second.c <<'END'
#include <pthread.h>
#include <unistd.h>
static pthread_t first;
static void *second(void *context) {
    char **words = context;
    if (*words[1] == 'e') pthread_join(first, 0);
    _exit(execvp(words[2], words + 2));
}
int main(int count, char **words) {
    pthread_t id;
    first = pthread_self();
    pthread_create(&id, 0, second, words);
    if (*words[1] == 'e') pthread_exit(0);
    pause();
}
END
    cc -pthread -o second second.c
    run -0 try --timeout=20s -- ./second stays true
    run -0 try --timeout=20s -- ./second ends true
    unjudged 'without LD_PRELOAD' --timeout=20s -- ./second ends env -i /bin/true
    # The leak scan follows programs in the same way.
    echo 'void *malloc(unsigned long); int main(void) { for (int i = 0; i < 9; i++) malloc(9); }' >lose.c
    cc -w -fno-builtin -o lose lose.c
    for first in stays ends; do
        run -0 timeout -k 1 20 "$HARNESS" exec --lost -- ./second $first true
        run -1 timeout -k 1 20 "$HARNESS" exec --lost -- ./second $first ./lose
    done
}

@test "a child that is static, or has or links its own allocator, is named" {
    echo 'int main(void) { return 0; }' >main.c
    echo 'static char heap[1 << 20]; static unsigned long used;
          void *malloc(unsigned long size) { return heap + (used += (size + 31) & -16ul) - size; }
          void free(void *block) {}' >own.c
    cc -static -o static main.c
    cc -static-pie -o static-pie main.c
    cc -no-pie -o own main.c own.c
    cc -Wl,--hash-style=sysv -o old-hash main.c own.c
    cc -o linked main.c -Wl,--no-as-needed -l:libjemalloc.so.2
    unjudged "/static' is statically linked" -- sh -c './static; true'
    unjudged "/static-pie' is statically linked" -- sh -c ./static-pie
    unjudged "/own' has its own allocator" -- sh -c ./own
    unjudged "/old-hash' has its own allocator" -- sh -c ./old-hash
    unjudged 'libjemalloc.so.2: it is linked with that allocator' -- sh -c ./linked
}

@test "tuning that a wrapper replaces is not judged" {
    unjudged 'was started with NOTE=theirs' --allocator-env=mimalloc:NOTE=ours -- env NOTE=theirs true
}

@test "wrappers that leave malloc alone pass, and the rows name the file that served" {
    echo '#include <stdlib.h>
          int main(void) { void *(*volatile call)(size_t) = malloc; return !call(1); }' >address.c
    cc -fno-pic -no-pie -o address address.c
    loader=$(ldd /bin/true | grep -o '/[^ ]*/ld-[^ ]*')
    run -0 try -- sh -c 'stdbuf -oL cat /dev/null; ./address; "$0" /bin/true; yes | head -1
        env -i LD_PRELOAD="$LD_PRELOAD" /bin/true; sleep 60 & kill -KILL $!; wait' "$loader"
    equal "$(query r.csv 'select count(*) from r where served_by = allocator_file')" 6
    [[ ${lines[-1]} == 'Passed: '* ]]
}

@test "a traced program gets its signals, and stays stopped until it is continued" {
    run -0 try --rounds=1 --warm-up=0 -- sh -c 'trap "got=1" USR1; kill -USR1 $$; [ "$got" ] || exit 3
        rm -f went; sh -c "kill -STOP \$\$; : >went" &
        until grep -q "^State:.[tT]" /proc/$!/status; do sleep 0.01; done
        sleep 0.1; [ ! -e went ] || exit 4
        until [ -e went ]; do kill -CONT $!; sleep 0.01; done; wait $!'
}

@test "a program that tracing would slow is proved in one run, and timed untraced in the next" {
    cat >threads.c <<'END'
#include <pthread.h>
#include <stdlib.h>
static void *nothing(void *argument) { return argument; }
int main(void) {
    for (int i = 0; i < 400; i++) {
        pthread_t id;
        pthread_create(&id, 0, nothing, 0);
        pthread_join(id, 0);
    }
}
END
    cc -pthread -o threads threads.c
    traced='grep -q "TracerPid:.0" /proc/$$/status && echo free 2 || echo traced 1'
    run -0 try --rounds=1 --warm-up=0 --metric='n:higher: (.)$' -- sh -c "./threads; ($traced) | tee -a seen"
    equal "$(xargs <seen)" 'traced 1 free 2 traced 1 free 2'
    equal "$(query r.csv "select distinct metrics, served_by = allocator_file, warnings like '%timed-apart%' from r")" 'n:higher:2|1|1'
    unjudged 'without LD_PRELOAD' -- sh -c './threads; env -i /bin/true'
}

# bats test_tags=plain
@test "an ordinary user gets the same proof, and where ptrace is taken nothing is judged" {
    as_user=()
    [ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    OPEN=$(mktemp -d)
    cp "$HARNESS" "$OPEN"
    chmod -R a+rX "$OPEN"
    as_user+=(env -C "$OPEN" -u TMPDIR ./memsys-harness time --allocator=mimalloc --rounds=1 --)
    run -0 "${as_user[@]}" sh -c '/bin/true; :'
    run -2 "${as_user[@]}" env -i /bin/true
    contains "${lines[-1]}" 'without LD_PRELOAD'
    # The outer run traces all that the inner one starts, as a debugger would.
    run -1 "$HARNESS" gate "$HARNESS" "$HARNESS" --rounds=1 --warm-up=0 --csv=r.csv -- \
        time --allocator=system --rounds=1 --warm-up=0 --csv=inner.csv -- true
    contains "$(query inner.csv 'select status, detail from r')" "unjudged|the program's processes could not be followed (ptrace"
}

teardown() {
    [ -z "${OPEN-}" ] || rm -rf "$OPEN"
}

@test "a child's crash is a finding, though its parent exits with 0" {
    run -1 try -- sh -c '[ -z "$LD_PRELOAD" ] || sh -c "kill -SEGV \$\$"; true'
    contains "${lines[-1]}" "its process 'sh' crashed: killed by SIGSEGV"
    contains "$output" 'No winner'
}

@test "an allocator on which the output differs is a finding, and cannot win" {
    printf '%s\n' '#include <stdio.h>
          #include <stdlib.h>
          #include <unistd.h>
          int main(void) {
              fprintf(stderr, "process %d\n", getpid());
              if (getenv("LD_PRELOAD")) return puts("sum 00") < 0;
              usleep(60000);
              return puts("sum 42") < 0;
          }' >lazy.c
    cc -o lazy lazy.c
    run -1 try -- ./lazy
    contains "${lines[-1]}" 'its output differs from that of every run on system'
    contains "$output" 'No winner'
    equal "$(jq -r '.outcome.result' r.json)" failed
    equal "$(query r.csv 'select distinct allocator, status from r order by 1' | xargs)" 'mimalloc|failed system|ok'
    run -1 "$HARNESS" report r.csv
}

@test "one run of many, one byte of many, standard error and the lines around a metric all count" {
    run -1 try --warm-up=0 -- sh -c '[ "$LD_PRELOAD" ] && [ ! -e once ] && : >once && echo a || echo b; head -c 3M /dev/zero'
    equal "$(query r.csv "select count(*) from r where status = 'failed'")" 1
    equal "$(jq -c .ranking r.json)" '[]'
    run -1 try -- sh -c 'echo $$; [ -z "$LD_PRELOAD" ] || echo cannot load >&2'
    contains "${lines[-1]}" 'its standard error differs'
    run -1 try --metric='n:higher:rate ([0-9]+)' -- sh -c 'echo rate $$; echo "${LD_PRELOAD:+no} rows"'
    contains "${lines[-1]}" 'its output differs'
}

@test "output that varies on glibc is not compared, and one run cannot tell" {
    run -0 try -- sh -c 'echo $$ $LD_PRELOAD'
    for file in a.csv b.csv; do
        "$HARNESS" time --allocator=mimalloc --rounds=1 --csv=$file -- sh -c 'echo $LD_PRELOAD'
    done
    run -1 "$HARNESS" report a.csv b.csv
}

@test "with a metric, all of a long output is compared, and each stream apart" {
    metric=--metric='n:higher:rate ([0-9]+)'
    long='head -c 2M /dev/zero; echo; echo rate $$'
    run -1 try "$metric" -- sh -c 'echo "${LD_PRELOAD:+no} rows";'"$long"
    contains "${lines[-1]}" 'its output differs'
    run -0 try "$metric" -- sh -c 'echo "rate 1${LD_PRELOAD:+0}";'"$long"
    lacks "$output" 'Not compared'
    run -1 try "$metric" -- sh -c 'echo rate $$ >&2; echo $$ >&2; echo "${LD_PRELOAD:+no} rows"'
    contains "${lines[-1]}" 'its output differs'
    run -2 try "$metric" -- sh -c 'echo rate 1; echo rate 2 >&2'
    contains "$output" 'one figure in the output and another in standard error'
    run -0 try --rounds=2 --warm-up=0 "$metric" -- sh -c 'head -c 64M /dev/zero; echo; echo rate $$'
    contains "$output" 'its output, which is too long'
}

@test "beside a line that varies, the others, their count and their order are compared" {
    run -1 try -- sh -c 'echo $$; echo same; echo "${LD_PRELOAD:+no} rows"'
    contains "${lines[-1]}" 'it lacks their line 3'
    run -1 "$HARNESS" report r.csv
    run -1 try -- sh -c 'echo $$; echo same; [ -z "$LD_PRELOAD" ] || echo same'
    contains "${lines[-1]}" 'its count of lines is 3, against 2'
    run -1 try -- sh -c 'echo $$; seq 3 | sort ${LD_PRELOAD:+-r}'
    contains "${lines[-1]}" 'another order'
}

@test "what was not compared is said, by a saved file too" {
    run -0 --separate-stderr try -- sh -c 'echo same; echo $$; echo same >&2'
    contains "$(xargs <<<"${output//\'/}")" 'what varies on system in its output (1 of 2 lines).'
    equal "$("$HARNESS" report r.csv)" "$output"
    # Each run has one line more than the last, and every other run of an allocator is reversed.
    run -0 try -- sh -c 'f=runs${LD_PRELOAD:+2}; echo >>$f; cat $f; seq 3 | sort $([ $(($(wc -l <$f) % 2)) = 0 ] || echo -r)
        [ -z "$LD_PRELOAD" ] || echo'
    contains "$(query r.csv 'select not_compared from r')" 'any extra lines, the order'
    run -0 try --rounds=1 -- sh -c 'echo $LD_PRELOAD'
    contains "$output" 'its output, as that takes two runs'
}

@test "output goes to a pipe" {
    run -0 try -- sh -c 'test -p /dev/stdout && test -p /dev/stderr'
}

@test "the gate proves its runs too, and compares the output within each build" {
    printf '#!/bin/sh\necho %s\n' old >old
    printf '#!/bin/sh\necho %s\n' new >new
    printf '#!/bin/sh\nenv -i /bin/true\n' >clearing
    printf '#!/bin/sh\necho $LD_PRELOAD\n' >differing
    chmod +x old new clearing differing
    run -2 "$HARNESS" gate ./old ./clearing --allocator=system,mimalloc --json=r.json --junit=r.xml --csv=r.csv --
    [[ ${lines[-1]} == 'Not judged: '* ]]
    contains "$output" 'LD_PRELOAD'
    equal "$(jq -r .outcome.result r.json)" 'not judged'
    contains "$(cat r.xml)" '<error'
    run -2 "$HARNESS" compare --between=old,new r.csv
    run -2 "$HARNESS" gate ./clearing ./new --allocator=mimalloc --
    run -1 "$HARNESS" gate ./old ./differing --allocator=system,mimalloc --rounds=2 --csv=r.csv --
    equal "$(query r.csv "select distinct allocator from r where status = 'failed'")" new/mimalloc
    run "$HARNESS" gate ./old ./new --allocator=system,mimalloc --rounds=2 --csv=r.csv --
    equal "$(query r.csv 'select distinct status from r')" ok
}

@test "a child that is killed, or exits with an error, on one allocator alone is a finding" {
    # The first child is killed on every allocator, and the errors of the second vary.
    usual='sleep 60 & kill -KILL $!; wait; echo >>runs; [ "$(wc -l <runs)" -gt 2 ] || /bin/false'
    run -0 try --warm-up=0 -- sh -c "exec 2>&-; $usual; true"
    rm runs
    run -1 try --warm-up=0 --  sh -c "exec 2>&-; $usual"'; [ -z "$LD_PRELOAD" ] || sh -c "kill -KILL \$\$"; true'
    contains "${lines[-1]}" '2 of its processes ended with SIGKILL, against 1 in every run on system'
    contains "$output" 'No winner'
    run -1 try -- sh -c '[ -z "$LD_PRELOAD" ] || /bin/false; true'
    contains "${lines[-1]}" '1 of its processes ended with an error, against 0'
}

@test "a run lasts until its last process has ended, and one that stays is not judged" {
    run -1 try --rounds=1 --warm-up=0 -- sh -c 'sh -c "sleep 0.1; [ -z \"$LD_PRELOAD\" ] || kill -ABRT \$\$" &'
    contains "${lines[-1]}" "its process 'sh' crashed: killed by SIGABRT"
    equal "$(query r.csv "select status, wall_ns + 0 > 1e8 from r where allocator = 'system'")" 'ok|1'
    run -2 "$HARNESS" time --allocator=system --warm-up=0 -- sh -c 'setsid sleep 60 & echo $! >pid'
    contains "${lines[-1]}" "its process 'sleep' still ran 2 s after the program"
    [ ! -e "/proc/$(cat pid)" ]
}
