#!/usr/bin/env bash
# Usage: scripts/measure-prediction.sh [CSV]     (default: results/programs.csv)
# Records and replays each program of `make bench-programs`, and sets the share of CPU time that the
# replay says an allocator saves beside the share that it saved in that CSV. ROUNDS is 7.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
harness=$root/${BUILD:-build}/bin/memsys-harness
csv=$(realpath "${1:-$root/results/programs.csv}")
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root"/programs/* .
python3 generate.py
cp "$csv" real.csv
export LC_ALL=C

allocators=$(sqlite3 :memory: '.import --csv real.csv real' 'select group_concat(distinct allocator) from real')
mapfile -t lines < <(grep '^[^#]' suite.txt)
for line in "${lines[@]}"; do
    name=${line%%:*} command=${line#*:}
    echo "prediction: $name" >&2
    # A server is recorded on the allocator that it links, under one run of its load.
    if [[ $command =~ --ready=\'([^\']*)\'\ --load=\'([^\']*)\'(.*) ]]; then
        eval "exec \"\$harness\" exec --record=trace -- ${BASH_REMATCH[3]}" >/dev/null 2>log &
        server=$!
        timeout 30 sh -c "until ${BASH_REMATCH[1]}; do sleep 0.1; done" >/dev/null 2>&1
        sh -c "${BASH_REMATCH[2]}" >/dev/null
        kill "$server"
        wait "$server" || { cat log >&2 && server= && exit 1; }
        server=
    else
        [[ $command =~ ^(( *[A-Z_]+=[^ ]+)*)(.*) ]]
        eval "${BASH_REMATCH[1]} \"\$harness\" exec --record=trace -- ${BASH_REMATCH[3]}" \
            >/dev/null 2>log || { cat log >&2 && exit 1; }
    fi
    "$harness" --workload=replay:file=trace "--allocator=$allocators" --mode=direct --quiet \
        "--rounds=${ROUNDS:-7}" --csv=replay.csv >/dev/null
    sed "1s/^/name,/; 1!s/^/program:$name,/" replay.csv >"$name.part"
done
awk 'NR == 1 || FNR > 1' ./*.part >replay.csv

sqlite3 -column -header :memory: '.import --csv real.csv real' '.import --csv replay.csv replay' "
    create view sample as
        select 'real' as source, workload as name, allocator, round, cpu_ns + 0.0 as cpu, cpu_ns + 0.0 as whole
        from real where status = 'ok' union all
        select 'replay', name, allocator, round, cpu_ns + 0.0, program_ns + 0.0 from replay where status = 'ok';
    create view ordered as
        select source, name, own.allocator, 100 * (base.cpu - own.cpu) / base.whole as saved, base.whole,
            row_number() over (pairs order by (base.cpu - own.cpu) / base.whole) as nth, count(*) over pairs as n
        from sample own join sample base using (source, name, round)
        where base.allocator = 'system' and own.allocator != 'system'
        window pairs as (partition by source, name, own.allocator);
    create view median as
        select source, name, allocator, avg(saved) as saved, avg(whole) / 1e6 as ms from ordered
        where nth in ((n + 1) / 2, n / 2 + 1) group by 1, 2, 3;
    create view result as
        select name, allocator, round(b.ms) as real_ms, round(a.ms) as recorded_ms,
            round(b.saved, 1) as saved_percent, round(a.saved, 1) as predicted, round(a.saved - b.saved, 1) as error
        from median a join median b using (name, allocator) where a.source = 'replay' and b.source = 'real';
    select * from result;
    select count(error) as predictions, count(*) - count(error) as unknown, round(avg(abs(error)), 1) as mean_error,
        max(abs(error)) as worst_error, round(avg(abs(saved_percent)), 1) as error_of_predicting_0 from result;"
