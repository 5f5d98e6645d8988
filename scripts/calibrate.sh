#!/usr/bin/env bash
# Usage: scripts/calibrate.sh FOLDER      (or: make calibrate)
# Measures how often `gate` is wrong on this machine, which must be idle for about four hours. It
# gates identical code, and every kind of fault in the table below. Runs that FOLDER already has are
# not taken again, so it can be stopped and resumed. The exit status is 1 if a rate is missed.
#
# RUNS (20) is the number of each kind, and KINDS a pattern for the kinds to run, such as '5-.*|idle'.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
built=$root/${BUILD:-build}
harness=$built/bin/memsys-harness
weak=$built/tests/allocators/weak.so
folder=${1:?usage: scripts/calibrate.sh FOLDER}
names=(system jemalloc mimalloc tcmalloc)
files=(libc.so.6 libjemalloc.so.2 libmimalloc.so.2 libtcmalloc_minimal.so.4)

# The percent of runs that must come out right, and the kind. A fault of tests/allocators/weak.c is
# planted on a real allocator, and the workload must show it. With a percent, the fault is made
# just strong enough to slow that workload so much. The gate has its defaults, but for the options.
table='
95 idle
75 busy
95 two-runs
90 1-churn
95 5-fast-path      churn         fast-path       5
95 5-refill         batch         refill          5
95 5-realloc        grow          realloc         5
95 5-zeroing        grow          zeroing         5
95 5-alignment      aligned       alignment       5
95 25-fast-path     churn         fast-path       25
95 25-refill        batch         refill          25
95 25-realloc       grow          realloc         25
95 25-zeroing       grow          zeroing         25
95 25-alignment     aligned       alignment       25
95 25-remote-free   handoff       remote-free     25
95 25-orphan-free   server        orphan-free     25
95 25-thread-start  thread-churn  thread-start    25
95 25-thread-end    thread-churn  thread-end      25
95 25-large-blocks  large         large-blocks    25
95 25-medium-blocks medium        medium-blocks   25
95 25-upkeep        upkeep        upkeep          25
95 25-fragment      fragment      fast-path       25  --workload=fragment
95 25-tree          tree          fast-path       25  --workload=tree
95 fragmentation    fragment      fragmentation
95 stranded-heaps   thread-churn  stranded-heaps
95 leak             churn         leak
95 some-processes   any           some-processes'

mkdir -p "$folder"
busy=
trap '[ -z "$busy" ] || kill "$busy"' EXIT

# gate_weak WEAKNESS STRENGTH OPTION...: an empty strength is the usual one.
gate_weak() {
    "$harness" gate "$weak" "$weak" "--allocator-env=old:WEAKNESS=$1:0" \
        "--allocator-env=new:WEAKNESS=$1${2:+:$2}" "${@:3}"
}

# Prints the strength that slows the workload by the percent, at the thread count where it does most.
# The cost is close to proportional, so it is measured where it stands well clear of the noise.
find_strength() {
    local saved=$folder/$weakness-$workload-${WEAK_LIBRARY%%.*}.strength strength
    if [ ! -s "$saved" ]; then
        strength=$(sed -n "s/.*\"$weakness\", *\([0-9]*\)).*/\1/p" "$root/tests/allocators/weak.c")
        { gate_weak "$weakness" "" "--workload=$workload" --rounds=12 --json=- 2>/dev/null || true; } |
            jq -e "$strength / 100 / ([.cells[].checks.time.change] | max | select(. > 0.05))" >"$saved" || {
            echo "calibrate: $weakness does not slow $workload on $WEAK_LIBRARY enough to size it" >&2
            exit 2
        }
    fi
    jq ". * $percent" "$saved"
}

# take OPTION...: one run of the kind.
take() {
    local name=${names[run % 4]} paced=$built/tests/allocators/paced.so side
    case $kind in
    idle | busy) "$harness" gate "$name" "$name" "--csv=$stem.csv" "$@" ;;
    two-runs)
        for side in base new; do
            "$harness" --workload=quick "--allocator=$name" --rounds=15 --quiet "--csv=$stem-$side.csv"
        done
        "$harness" compare "$stem-base.csv" "$stem-new.csv" "$@"
        ;;
    1-churn)
        PACED_LIBRARY=${files[run % 4]} "$harness" gate "$paced" "$paced" --threshold=0.5 --workload=churn --budget=9.5s \
            --allocator-env=new:PACED_PERCENT=1 "--csv=$stem.csv" "$@"
        ;;
    *) gate_weak "$weakness" "$strength" ${options:+"$options"} "--csv=$stem.csv" "$@" ;;
    esac
}

for ((run = 1; run <= ${RUNS:-20}; run++)); do
    while read -r needed kind workload weakness percent options; do
        stem=$folder/$kind.$run
        [[ $kind =~ ^(${KINDS:-.+})$ && ! -e $stem.json ]] || continue
        echo "calibrate: $kind $run ($SECONDS s so far)" >&2
        export WEAK_LIBRARY=${files[run % 4]}
        # Only tcmalloc keeps large blocks, and the others have nothing left to lose.
        [ "$weakness" != large-blocks ] || WEAK_LIBRARY=${files[3]}
        strength=
        [ -z "$percent" ] || strength=$(find_strength)
        if [ "$kind" = busy ]; then
            while :; do :; done &
            busy=$!
        fi
        rm -f "$stem.new"
        start=${EPOCHREALTIME/,/.}
        take "--json=$stem.new" </dev/null >"$stem.txt" 2>&1 || [ -e "$stem.new" ] || {
            cat "$stem.txt" >&2
            exit 2
        }
        [ -z "$busy" ] || kill "$busy"
        busy=
        jq --arg kind "$kind" --arg workload "$workload" \
            ". + {\$kind, \$workload, needed: $needed, seconds: (${EPOCHREALTIME/,/.} - $start)}" "$stem.new" >"$stem.part"
        mv "$stem.part" "$stem.json"
        rm "$stem.new"
    done <<<"$table"
done

jq -rs '
    def count(test): map(select(test)) | length;
    def tenths: (. * 10 | round) / 10;
    def middle: sort | .[length / 2 | floor];
    def line($met; $text): (if $met then "met     " else "MISSED  " end) + $text;
    def is_identical: .kind | IN("idle", "busy", "two-runs");
    def planted: .workload as $name | .cells[] | select($name == "" or $name == "any" or .workload == $name);
    def is_right:
        if is_identical then .exit_status == 0
        else .exit_status == 1 and any(planted, .overall[]; .verdict == "worse")
            and (.kind != "1-churn" or .seconds <= 10) end;
    (group_by(.kind)[] | count(is_right) as $right | map(.seconds) as $seconds
        | line($right * 100 >= .[0].needed * length
                and (.[0].kind != "idle" or ($seconds | middle <= 30 and max <= 60));
            "\(.[0].kind): \(if .[0] | is_identical then "passed" else "caught" end) \($right) of \(length); "
            + "median \($seconds | middle | tenths) s, longest \($seconds | max | tenths) s"
            + if .[0].kind | test("^[0-9]") then
                "; measured as \(map([planted.checks.time.change] | max) | middle * 100 | tenths)%" else "" end)),
    (map(select(.kind | IN("idle", "busy"))) | select(length > 0) | count(.exit_status == 1) as $failed
        | line($failed * 40 <= length; "identical code failed \($failed) of \(length) gates"))
' "$folder"/*.json | tee "$folder/figures.txt"
! grep -q MISSED "$folder/figures.txt"
