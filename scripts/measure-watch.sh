#!/usr/bin/env bash
# Usage: scripts/measure-watch.sh [ROUNDS [plain|gzip]...]
# What `exec --watch=1s` costs nginx under wrk, on 127.0.0.1. A round starts an nginx and a wrk for
# each way. The workers then take turns of 20 ms on one CPU, since a machine's speed changes faster
# than wrk can report, and the wrks share another. A harness runs through everybody's turns, so the
# share of that CPU that it takes is deducted from its own server's throughput. A figure is the
# geometric mean of the rounds' ratios to nginx alone, with its 95% interval.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/.."
ROOT=$PWD
# shellcheck source=tests/support/servers.bash
source tests/support/servers.bash
rounds=${1:-12}
loads=("${@:2}")
[ ${#loads[@]} != 0 ] || loads=(plain gzip)
harness=$ROOT/${BUILD:-build}/bin/memsys-harness
ways=(alone stacks samples)
declare -A tops servers clients

fail() {
    echo "$1" >&2
    exit 2
}

stop_all() {
    for way in "${!tops[@]}"; do
        kill -CONT "${servers[$way]}" || true
        kill "${tops[$way]}" || true
    done
    [ ${#clients[@]} = 0 ] || kill "${clients[@]}" || true
    wait
    tops=() clients=()
}

start_server() {
    local under=()
    mkdir -p "$scratch/$1"
    cd "$scratch/$1"
    prepare_nginx 1
    [ "$1" = alone ] || under=("$harness" exec --watch=1s)
    [ "$1" != samples ] || under+=(--profile=heap.pb.gz)
    taskset -c "${cpus[0]}" "${under[@]}" "${NGINX[@]}" 2>log &
    tops[$1]=$! servers[$1]=$!
    sleep 0.1
    await_url || fail "nginx did not answer: $(<log)"
    servers[$1]=$(pgrep -P "$(<nginx.pid)")
    curl -fsS --noproxy '*' "${headers[@]}" "${URL}?[1-500]" >/dev/null
    echo "$URL" >url
}

# Of the worker, and of the harness or else the idle master.
cpu_ns() {
    awk '{ printf "%s ", $1 }' "/proc/${servers[$1]}/schedstat" "/proc/${tops[$1]}/schedstat"
}

# Adds requests a second, and CPU time for each, to the file of each way.
take_round() {
    local way turn start began_us wall_us
    local -A before after spent_us
    for way in $(shuf -e "${ways[@]}"); do
        start_server "$way"
    done
    sleep 1.2 # the first report reads the symbols, once
    began_us=${EPOCHREALTIME/./}
    for way in "${ways[@]}"; do
        kill -STOP "${servers[$way]}"
        before[$way]=$(cpu_ns "$way") spent_us[$way]=0
        wrk -t1 -c32 -d1m "${headers[@]}" "$(<"$scratch/$way/url")" >"$scratch/$way/report" &
        clients[$way]=$!
    done
    sleep 0.1
    for way in $(for ((turn = 0; turn < 50; turn++)); do shuf -e "${ways[@]}"; done); do
        start=${EPOCHREALTIME/./}
        kill -CONT "${servers[$way]}"
        read -rt 0.02 <>"$scratch/silence" || true
        kill -STOP "${servers[$way]}"
        spent_us[$way]=$((${spent_us[$way]} + ${EPOCHREALTIME/./} - start))
    done
    for way in "${ways[@]}"; do
        after[$way]=$(cpu_ns "$way")
    done
    wall_us=$((${EPOCHREALTIME/./} - began_us))
    kill -INT "${clients[@]}"
    wait "${clients[@]}"
    clients=()
    for way in "${ways[@]}"; do
        ! grep -E 'errors|Non-2xx' "$scratch/$way/report" || fail 'requests failed'
        echo "${before[$way]} ${after[$way]} $(grep 'requests in' "$scratch/$way/report")" |
            awk -v us="${spent_us[$way]}" -v wall="$wall_us" '{ rest = 1 - ($4 - $2) / 1000 / wall
                print $5 / us * 1e6 * rest, ($3 - $1) / $5 / rest }' >>"$scratch/$load.$way"
    done
    stop_all
}

# ratio WAY COLUMN. The series for Student's t is within 1% from 6 rounds on.
ratio() {
    paste "$scratch/$load.$1" "$scratch/$load.alone" | awk -v at="$2" '
        { x = log($at / $(at + 2)); sum += x; squares += x * x }
        END { mean = sum / NR; f = NR - 1
              margin = (1.96 + 2.37 / f + 2.82 / f / f) * sqrt((squares - sum * mean) / f / NR)
              printf "%.3fx (%.3f-%.3f)", exp(mean), exp(mean - margin), exp(mean + margin) }'
}

[[ $rounds =~ ^[1-9][0-9]*$ && $rounds != 1 ]] || fail 'ROUNDS is a number from 2'
[ -x "$harness" ] || fail 'run make first'
read -ra cpus < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
[ ${#cpus[@]} -ge 2 ] || fail 'this needs two CPUs'
scratch=$(mktemp -d)
trap 'stop_all; rm -rf "$scratch"' EXIT
mkfifo "$scratch/silence"
taskset -pc "${cpus[1]}" $$ >/dev/null

for load in "${loads[@]}"; do
    case $load in
    plain) headers=() ;;
    gzip) headers=(-H 'Accept-Encoding: gzip') ;;
    *) fail "unknown load '$load'; use plain or gzip" ;;
    esac
    for ((round = 0; round < rounds; round++)); do
        take_round
    done
    awk -v load="$load" '{ sum += $1 } END { printf "%s: %.0f requests a second alone\n", load, sum / NR }' \
        "$scratch/$load.alone"
    echo "$load, every stack: throughput $(ratio stacks 1), CPU for a request $(ratio stacks 2)"
    echo "$load, --profile:   throughput $(ratio samples 1), CPU for a request $(ratio samples 2)"
done
