#!/usr/bin/env bats
# Instruction counts do not depend on noise, so unlike times they can gate a change. The budgets are
# for the default flags on x86-64, a few instructions above today's counts; elsewhere they double.
load ../support/command

# Reads the table, and prints each count that is over its budget.
over_budget() {
    local factor=2
    [ "$(uname -m)" != x86_64 ] || factor=1
    awk -v factor="$factor" '
        BEGIN { budget["off"] = 12; budget["on"] = 15; budget["profile"] = 27; shared = 2; called = 21 }
        NR > 1 {
            seen++
            if ($2 <= 0 || $2 > factor * budget[$1]) print $1, "static", $2
            if ($3 <= 0 || $3 > factor * (budget[$1] + shared)) print $1, "shared", $3
            if ($4 <= 0 || $4 > factor * (budget[$1] + called)) print $1, "called", $4
        }
        END { if (seen != 3) print "missing modes" }'
}

@test "the hot path stays within its instruction budgets" {
    run -0 "$ROOT/scripts/count-instructions.sh" "$BUILT/tests/cost" off on profile
    equal "$(over_budget <<<"$output")" ""
}

@test "the slow path, which a thread takes without membarrier, does not" {
    MEMSYS_MEMBARRIER=0 run -0 "$ROOT/scripts/count-instructions.sh" "$BUILT/tests/cost" off
    contains "$(over_budget <<<"$output")" "off static"
}
