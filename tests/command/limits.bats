#!/usr/bin/env bats
# Every command on a machine that gives it little. The sanitizers cannot run under these limits.
# bats file_tags=plain
load ../support/command

JOBS=(
    "run --allocator=system --workload=churn --threads=2 --rounds=1 --retakes=0 --scale=0.001"
    "list --allocator=system"
    "compare saved.csv saved.csv --threshold=10000"
    "report saved.csv"
    "check --allocator=system"
    "stress --allocator=system --duration=20ms --max-memory=80MiB"
    "soak --allocator=system --duration=20ms --scale=0.001"
    "exec -- true"
    "time --allocator=system --rounds=1 -- true"
)

# An ordinary user must reach the program and the results, wherever the checkout is.
setup_file() {
    OPEN=$(mktemp -d)
    export OPEN
    mkdir "$OPEN/bin"
    cp "$HARNESS" "$OPEN/bin"
    cp -r "$BUILT/lib" "$OPEN"
    grep -v ,latency, "$ROOT/tests/data/format1.csv" >"$OPEN/saved.csv"
    chmod -R a+rX "$OPEN"
}

teardown_file() {
    rm -rf "$OPEN"
}

# attempt JOB WRAPPER...
attempt() {
    local words
    read -ra words <<<"$1"
    shift
    echo "trying: $* ${words[*]}"
    run env -C "$OPEN" -u TMPDIR timeout 120 "$@" bin/memsys-harness "${words[@]}"
    echo "status $status: $output"
    # These two run too briefly for a verdict. They have worked if they got as far as saying so.
    if [[ ${words[0]} =~ ^(stress|soak)$ && $output == *"Not judged: "*"aise --duration"* ]]; then
        status=0
    fi
}

# shellcheck disable=SC2016 # Perl
into_closed_pipe='pipe(my $out, my $in); close $out; open STDOUT, ">&", $in; exec @ARGV'

@test "with no process to spare, a command works or names the limit" {
    # The limit does not bind root.
    as_user=()
    [ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    for job in "${JOBS[@]}"; do
        attempt "$job" "${as_user[@]}" prlimit --nproc=1
        case $job in
        compare* | report*) equal "$status" 0 ;;
        *)
            equal "$status" 2
            contains "$output" "(ulimit"
            ;;
        esac
    done
    # time needs four processes of its own, and can run out at any of them.
    mkdir -m 777 "$OPEN/temporary"
    for most in 2 3 4; do
        attempt "${JOBS[-1]}" env TMPDIR=temporary "${as_user[@]}" prlimit --nproc=$most
        equal "$status" 2
        contains "$output" "(ulimit"
    done
    rmdir "$OPEN/temporary"
}

@test "with little address space, a command works or says what it lacks" {
    for job in "${JOBS[@]}"; do
        attempt "$job" prlimit --as=$((12 << 20))
        case $status in
        0) ;;
        1) [[ $output == *oom* || $output == *"allocation failed"* ]] ;;
        *)
            equal "$status" 2
            contains "$output" "ulimit"
            ;;
        esac
    done
}

@test "results that do not fit the address space are not called the wrong file" {
    truncate -s 64M "$OPEN/huge.csv"
    attempt "report huge.csv" prlimit --as=$((32 << 20))
    equal "$status" 2
    contains "$output" "cannot read huge.csv"
    contains "$output" "(ulimit -v)"
}

@test "an allocator that does not fit the address space is named with the loader's reason" {
    least=4
    until prlimit --as=$((least << 20)) "$HARNESS" --version; do ((++least < 12)); done
    attempt "list --allocator=tcmalloc" prlimit --as=$((least + 1 << 20))
    equal "$status" 2
    [[ $output =~ cannot\ load\ lib[a-z_+]*\.so ]]
}

@test "on one CPU every command works, and a run uses and records one" {
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    for job in "${JOBS[@]}"; do
        attempt "$job" taskset -c "$cpu"
        equal "$status" 0
    done
    taskset -c "$cpu" "$HARNESS" --allocator=system --workload=churn --rounds=1 --scale=0.001 \
        --quiet --csv=one.csv
    equal "$(query one.csv 'select distinct threads, cpu_count from r')" "1|1"
}

@test "a closed pipe is exit status 2 with no noise, and the files are still written" {
    for job in "${JOBS[@]}"; do
        # exec leaves standard output to its program, and check takes long.
        [[ $job != exec* && $job != check* ]] || continue
        attempt "$job" perl -e "$into_closed_pipe"
        equal "$status" 2
        equal "$output" ""
    done
    attempt "${JOBS[0]} --csv=kept.csv" perl -e "$into_closed_pipe"
    equal "$(query "$OPEN/kept.csv" "select count(*) from r where status = 'ok'")" 2
}

@test "a decimal-comma locale changes neither what is read nor what is written" {
    localedef -i de_DE -f ISO-8859-1 "$PWD/de_DE"
    german=(env LOCPATH="$PWD" LC_ALL=de_DE)
    equal "$("${german[@]}" printf '%.1f' 1)" "1,0"
    for job in "${JOBS[@]}"; do
        [[ $job != check* ]] || continue
        attempt "$job" "${german[@]}"
        equal "$status" 0
    done
    attempt "${JOBS[0]} --timer=hyperfine --csv=german.csv" "${german[@]}"
    equal "$(query "$OPEN/german.csv" 'select distinct scale, status from r')" "0.001|ok"
    equal "$("${german[@]}" "$HARNESS" report "$OPEN/saved.csv" --json=- 2>&1)" \
        "$(LC_ALL=C "$HARNESS" report "$OPEN/saved.csv" --json=- 2>&1)"
}
