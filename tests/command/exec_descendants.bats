#!/usr/bin/env bats
# Under `exec`, every process that starts is judged, or the verdict says why it is not.
# shellcheck disable=SC2016 # the scripts are for other interpreters
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

FAMILY=$PRELOADED/descendants
WAYS=(system popen posix_spawn vfork syscall)

# fails_on CLAIM PART
fails_on() {
    contains "$(jq -r --arg claim "$1" '.outcome.failed[] | select(.claim == $claim) | .reason' report.json)" "$2"
}

# bats test_tags=plain
@test "a child is judged however it was started, with a cleared environment too" {
    for way in "${WAYS[@]}"; do
        run -1 counted --lost -- "$FAMILY" starts "$way" cleared "$FAMILY" loses
        reports '[.leaks.bytes, .outcome.not_judged]' '[77,[]]'
    done
    counted --lost -- "$FAMILY" starts system kept "$PROCESSES" nothing
    counted --lost -- sh -c '/no/such/file 2>/dev/null; true'
}

# bats test_tags=plain
@test "a child gets back the allocator's variables, and keeps its own" {
    run -0 counted --allocator=jemalloc --allocator-env=jemalloc:MALLOC_CONF=narenas:3 -- \
        env -i OWN=1 LD_PRELOAD=libm.so.6 printenv OWN MALLOC_CONF LD_PRELOAD
    [[ $output == $'1\nnarenas:3\nlibm.so.6:'*/libmemsys-preload.so ]]
    reports '[.processes[-1].command[0], .not_counted]' '["printenv",[]]'
}

# bats test_tags=plain
@test "a static child is not judged, however it was started" {
    for way in "${WAYS[@]}"; do
        run -2 counted --leaks --budget-bytes=1MiB -- "$FAMILY" starts "$way" cleared "$PRELOADED/static" nothing
        reports '.not_counted | length' 1
    done
    cp "$PRELOADED/static" .
    run -2 counted --lost -- "$FAMILY" starts system kept ./static nothing
    contains "${lines[-1]}" 'statically linked'
}

@test "a claim that nothing settles gives 2 in the status, the last line, the JSON and JUnit" {
    run "$HARNESS" exec --lost --json=out.json --junit=out.xml -- "$FAMILY" clones
    is_not_judged processes
    contains "${lines[-1]}" 'never reported'
    run -2 "$HARNESS" report out.json
}

@test "a child that runs as another user, or under another exec, is not judged" {
    run -2 counted --lost -- sh -c 'MEMSYS_EXEC=other "$0" nothing; true' "$PROCESSES"
    contains "${lines[-1]}" 'another value of MEMSYS_EXEC'
    if [ "$(id -u)" = 0 ]; then
        run -2 counted --lost --budget-bytes=1MiB -- sh -c 'setpriv --reuid=65534 true; true'
        contains "${lines[-1]}" 'started as another user'
    else
        run -2 counted --lost -- sh -c 'chage --help; true'
        contains "${lines[-1]}" 'set-uid or set-gid'
    fi
}

# bats test_tags=plain
@test "--leaks does not pass a child that outlives the program" {
    mkfifo release
    run counted --leaks --budget-bytes=1MiB -- "$PROCESSES" detach release 3>&-
    : >release
    equal "$status" 2
    contains "${lines[-1]}" 'outlived the program'
}

@test "a child that crashes fails the run and is named, live or saved" {
    for way in "${WAYS[@]}"; do
        run -1 counted --leaks --budget-bytes=1MiB -- "$FAMILY" starts "$way" kept "$FAMILY" crashes
        [[ ${lines[-1]} == 'Failed: '*'descendants (pid '*') was killed by SIGSEGV'* ]]
    done
    for way in wait wait3 waitid; do
        run -1 counted --lost -- "$FAMILY" reaps $way "$(kill -l ABRT)"
        fails_on processes SIGABRT
    done
    run -1 "$HARNESS" report report.json
    contains "${lines[-1]}" SIGABRT
    run -0 counted -- "$FAMILY" reaps wait "$(kill -l ABRT)"
    contains "$output" 'was killed by SIGABRT'
}

@test "so does an orphan or a daemon, under a watch too" {
    run -1 counted --lost -- "$FAMILY" orphan_crashes
    fails_on processes SIGSEGV
    run -1 counted --watch=100ms --duration=50s -- "$FAMILY" daemon_crashes
    [[ ${lines[-1]} == 'Failed: '*'descendants (pid '*') was killed by SIGSEGV'* ]]
}

# bats test_tags=plain
@test "a child may free what it inherited, after a watch has dropped its parent's records" {
    run counted --watch=20ms --duration=50s -- "$PROCESSES" late_heir
    reports '[.misuse[]?.kind, .inherited_frees]' '[1]'
}

# bats test_tags=plain
@test "a child that was told to end is no crash, and one whose end nobody saw is not judged" {
    counted --lost -- "$FAMILY" reaps wait "$(kill -l TERM)"
    run -2 counted --lost -- "$FAMILY" reaps never "$(kill -l SEGV)"
    reports '[.problems[].kind]' '["unknown end"]'
}

# bats test_tags=plain
@test "a writer that SIGPIPE ends is judged like any other" {
    run -0 counted --lost -- sh -c '{ "$0" writes sound; echo $? >status; } | head -1' "$FAMILY"
    equal "$(<status)" 141
    run -1 counted --lost --write-suppressions=known -- sh -c '"$0" writes losing | head -1' "$FAMILY"
    reports '[.leaks.bytes, .outcome.not_judged]' '[77,[]]'
    counted --lost --suppressions=known -- sh -c '"$0" writes losing | head -1' "$FAMILY"
    run -1 counted --leaks --write-suppressions=all -- sh -c 'yes | head -1'
    grep -q ^leak: all
    counted --lost -- "$FAMILY" shows_sigpipe
}

# bats test_tags=plain
@test "suppressions are not written after a failure of the program or of a child" {
    echo leak:earlier >known
    run -3 counted --lost --write-suppressions=known -- sh -c '"$0" loses; exit 3' "$FAMILY"
    contains "$output" "'known' is not written"
    run -1 counted --lost --write-suppressions=known -- sh -c '"$0" loses; "$0" crashes; true' "$FAMILY"
    equal "$(cat known*)" leak:earlier
}

# bats test_tags=plain
@test "system and popen behave as glibc's do" {
    equal "$(counted -- "$FAMILY" shells 2>errors)" "$("$FAMILY" shells)"
    reports .exit_status 0
    run -1 counted --leaks --write-suppressions=known -- "$FAMILY" leaves_pipe_open
    grep -Fx 'leak:libc <- leaves_pipe_open <- main' known
}

# bats test_tags=plain
@test "control characters in names and arguments do not reach the terminal" {
    name=$'a\e[31m\xc2\x9b1m\x9bb'
    objcopy --strip-debug --redefine-sym "lose=$name" "$FAMILY" "$name"
    cp "$PRELOADED/static" "$name.static"
    run -1 "$HARNESS" exec --lost "--profile=$name.pb" --sample-rate=1 "--write-suppressions=$name.supp" -- \
        sh -c '"./$0" loses; "./$0.static" nothing; { "./$0" crashes; } 2>/dev/null; true' "$name"
    contains "$output" 'a?[31m??1m?b'
    run -1 env LC_ALL=C grep -a $'[\e\x9b]' <<<"$output"
    run -2 "$HARNESS" exec "--json=$name/missing" -- true
    run -1 env LC_ALL=C grep -a $'[\e\x9b]' <<<"$output"
}
