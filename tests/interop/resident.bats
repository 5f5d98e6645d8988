#!/usr/bin/env bats
# What this machine may not have, or may not be made to do: huge pages, swap and a reused id. Each
# test has namespaces of its own, in which it lays files of its own over the kernel's.
# shellcheck disable=SC2016
load ../support/exec

apart() {
    timeout 60 unshare --map-root-user --mount-proc --pid --fork --kill-child bash -ec "$1"
}

# The script `huge` becomes a program that has 1 GiB in huge pages, and 8 MiB in swap.
pretend() {
    cat >huge <<'END'
#!/bin/sh
sed 's/^HugetlbPages:.*/HugetlbPages: 1048576 kB/; s/^VmSwap:.*/VmSwap: 8192 kB/' /proc/$$/status >status.$$
printf '%s\n' '40000000-80000000 rw-p 00000000 00:0f 7   /anon_hugepage (deleted)' \
    'Private_Hugetlb: 1048576 kB' 'Swap: 8192 kB' 'SwapPss: 8192 kB' >mapping
cat mapping /proc/$$/smaps >smaps.$$
cp mapping smaps_rollup.$$
for file in status smaps smaps_rollup; do
    mount --bind $file.$$ /proc/$$/$file
done
touch ready
exec sleep "$1"
END
    chmod +x huge
    echo 'Hugetlb: 1048576 kB' | cat - /proc/meminfo >meminfo
}

@test "explicit huge pages count, and swapped bytes are shown" {
    pretend
    apart './huge 50 & until [ -e ready ]; do sleep 0.01; done
        "$HARNESS" snapshot --json=report.json $!; "$HARNESS" snapshot $! >text'
    reports '.resident | [(.bytes, .parts.anonymous | . / 1073741824 | floor), .swapped_bytes]' '[1,1,8388608]'
    contains "$(<text)" '8.00 MiB more in swap'

    run -2 apart '"$HARNESS" exec --watch=100ms --json=report.json -- ./huge 1'
    reports '[.timeline[].rss_bytes] | max > 1073741824' true

    apart 'mount --bind meminfo /proc/meminfo
        "$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --csv=alone.csv -- ./huge 1; rm ready
        "$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --csv=load.csv --ready="rm ready" \
            --load="sleep 0.2" -- ./huge 50'
    for file in alone.csv load.csv; do
        equal "$(query $file 'select distinct peak_rss_bytes >> 30 from r where wall_ns > 0')" 1
    done
}

@test "another process with the same id is not the one that was watched" {
    run -2 apart '"$PRELOADED/unaided" grow nothing >/dev/null & first=$!
        "$HARNESS" snapshot --watch=20ms --duration=20s $first 2>lines & watch=$!
        until grep -q ": steady" lines; do sleep 0.01; done
        kill -STOP $watch; kill $first; wait $first || true
        echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
        "$PRELOADED/unaided" grow nothing >/dev/null &
        [ $! = $first ]
        kill -CONT $watch; wait $watch'
    contains "$output" "the process ended after"
}
