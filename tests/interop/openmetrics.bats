#!/usr/bin/env bats
# The OpenMetrics dump, as Prometheus's own tools read it.
load ../support/command

# dump ACTION...
dump() {
    MEMSYS_DUMP=stderr MEMSYS_DUMP_FORMAT=openmetrics "$PROGRAMS/dumper" "$@" 2>dump.prom
}

@test "promtool accepts it, with stats on or off, and refuses a damaged one" {
    for last in on off; do
        dump names allocate "$last"
        run -0 promtool check metrics <dump.prom
        equal "$output" ""
    done
    run ! promtool check metrics < <(tr -d '\134' <dump.prom)
}

@test "the reference parser of OpenMetrics reads the names and values back" {
    dump names allocate
    run -0 /usr/bin/python3 -c '
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse
for family in parse(open("dump.prom").read()):
    for sample in family.samples:
        print(sample.name, *sample.labels.values(), sample.value)'
    contains "$output" 'memsys_tag_bytes_freed_total say "a\b" 5000'
    contains "$output" 'memsys_named_high_water deepest {level} 3'
    [[ $output =~ 'memsys_named_seconds_total parsing '(0\.|[0-9.]+e-) ]]
}
