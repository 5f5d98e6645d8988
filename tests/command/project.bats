#!/usr/bin/env bats
# bats file_tags=plain
# The launcher, the set-up script and the bench script.
load ../support/command

# Stand-ins for the package tools, since a test must not change the machine.
fake_debian() {
    mkdir bin
    printf '#!/bin/sh\nprintf "installed %%s\\n" %s\n' "$*" >bin/dpkg-query
    printf '#!/bin/sh\necho "apt-get $*" >>"%s/calls"\n' "$PWD" >bin/apt-get
    printf '#!/bin/sh\necho sudo >>"%s/calls"\nexec "$@"\n' "$PWD" >bin/sudo
    printf '#!/bin/sh\necho 1000\n' >bin/id
    chmod +x bin/*
    PATH=$PWD/bin:$PATH
}

@test "set-up does nothing when all is there, under either name of a package" {
    fake_debian libjemalloc2 libmimalloc-dev libtcmalloc-minimal4t64 hyperfine libdw1
    SETUP=1 run -0 "$ROOT/scripts/setup.sh" bench
    equal "$output" ""
    [ ! -e calls ]
}

@test "set-up names and installs what is missing, through sudo, unless it is turned off" {
    fake_debian libjemalloc2 libtcmalloc-minimal4 libdw1
    SETUP=0 "$ROOT/scripts/setup.sh" bench
    [ ! -e calls ]
    SETUP=1 run -0 "$ROOT/scripts/setup.sh" bench
    contains "$output" "missing packages: libmimalloc-dev hyperfine"
    contains "$(cat calls)" "sudo
apt-get install -y -qq --no-install-recommends libmimalloc-dev hyperfine"
}

@test "set-up prints one line, and what apt said only if that failed" {
    fake_debian libjemalloc2 libtcmalloc-minimal4 libmimalloc-dev libdw1
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\necho "chatter of $1"\necho complaint >&2\nexit "$APT_STATUS"\n' >bin/apt-get
    APT_STATUS=0 SETUP=1 run -0 "$ROOT/scripts/setup.sh" bench
    equal "${#lines[@]}" 1
    contains "$output" "installing missing packages: hyperfine"
    APT_STATUS=100 SETUP=1 run -2 "$ROOT/scripts/setup.sh" bench
    for part in "chatter of update" "chatter of install" complaint "apt-get failed"; do
        contains "$output" "$part"
    done
}

@test "set-up turns off the service of a server that it installs, and no other" {
    fake_debian wrk
    for tool in invoke-rc.d update-rc.d; do
        printf '#!/bin/sh\necho "%s $*" >>"%s/calls"\n' $tool "$PWD" >bin/$tool
    done
    chmod +x bin/*
    touch postgresql redis-server
    INIT_SCRIPTS=$PWD SETUP=1 run -0 "$ROOT/scripts/setup.sh" interop
    equal "$(grep rc.d calls | xargs)" 'invoke-rc.d nginx stop update-rc.d nginx disable'
}

@test "elsewhere, set-up says what to install" {
    mkdir bin
    ln -s "$(command -v tr)" "$(command -v dirname)" bin
    run -0 env SETUP=1 PATH="$PWD/bin" "$ROOT/scripts/setup.sh" bench
    contains "$output" "equivalents of: libjemalloc2"
}

@test "the bench script joins its runs into one file and a page" {
    ALLOCATORS=mimalloc WORKLOADS=churn,batch THREADS=1 ROUNDS=2 SCALE=0.01 RESULTS=out run -0 "$ROOT/scripts/bench.sh" "$HARNESS" bench
    contains "$output" "atomic/on"
    equal "$(query out/latest.csv "select workload, timer, count(distinct mode), count(*) from r group by 1, 2")" "batch|internal|3|8
churn|hyperfine|3|8
churn|internal|4|12"
    equal "$(ls out)" "latest.csv
latest.html"
    cp out/latest.csv earlier.csv
    ALLOCATORS=mimaloc RESULTS=out run -2 "$ROOT/scripts/bench.sh" "$HARNESS" bench-quick
    cmp out/latest.csv earlier.csv
}

@test "the launcher builds when stale, on standard error, in a path with a space" {
    mkdir -p "a b"/{mk,allocators,bench,traces}
    cp "$ROOT/harness" "a b"
    cat >"a b/Makefile" <<-'END'
	all: ; @echo compiling; mkdir -p build/bin; cp /bin/echo build/bin/memsys-harness; touch build/up-to-date
	END
    equal "$("a b/harness" 'one  two' 2>errors)" "one  two"
    contains "$(cat errors)" compiling
    equal "$("a b/harness" again 2>&1)" again
    touch -d '+1 minute' "a b/bench/new.c"
    contains "$("a b/harness" 2>&1)" compiling
    echo 'all: ; @false' >"a b/Makefile"
    run -2 "a b/harness"
    contains "$output" "the build failed"
}

@test "builds in one checkout take turns, and a long goal does not hold them up" {
    mkdir -p "a b"/{mk,allocators,bench,traces}
    cp "$ROOT/harness" "$ROOT/Makefile" "a b"
    cd "a b"
    touch mk/library.mk mk/test.mk
    cat >mk/harness.mk <<-'END'
	.PHONY: slow bench
	all: slow
	slow: ; mkdir busy; sleep 0.2; mkdir -p build/bin; ln -sf /bin/echo build/bin/memsys-harness; rmdir busy
	bench: ; flock -n . true
	END
    make 2>first &
    first=$!
    make all 2>second &
    second=$!
    equal "$(./harness ran 2>third)" ran
    wait "$first"
    wait "$second"
    lacks "$(cat first second third)" mkdir
    make bench
}

# bats test_tags=plain
@test "lint refuses an include that points the wrong way" {
    mkdir -p allocators/base bench/harness/{base,benchmark/measure,commands/run,commands/time}
    touch bench/harness/{base/text.h,benchmark/measure/plan.h,commands/run/run.h}
    echo '#include "base/text.h"' >bench/harness/benchmark/measure/plan.c
    run -0 "$ROOT/scripts/check-layers.sh" .
    echo '#include "benchmark/measure/plan.h"' >bench/harness/base/text.c
    echo '#include "base/text.h"' >allocators/base/lock.c
    echo '#include "commands/run/run.h"' >bench/harness/commands/time/time.c
    run -1 "$ROOT/scripts/check-layers.sh" .
    contains "$output" "base/text.c:1: bench/harness/benchmark/measure/plan.h is in a later layer"
    contains "$output" "lock.c:1: bench/harness/base/text.h is in a later layer"
    contains "$output" "time.c:1: bench/harness/commands/run/run.h belongs to another command"
}

@test "lint refuses a renderer that knows allocators, and shared code that knows a command" {
    mkdir -p allocators/include bench/harness/{subjects,render,commands/run}
    touch allocators/include/memsys.h bench/harness/{subjects/allocators.h,commands/run/run.h}
    printf '#include %s\n' '<stdio.h>' '<memsys.h>' '"subjects/allocators.h"' >bench/harness/render/page.c
    echo '#include "run/run.h"' >bench/harness/commands/shared.c
    run -1 "$ROOT/scripts/check-layers.sh" .
    equal "${#lines[@]}" 3
    contains "$output" "page.c:2: allocators/include/memsys.h is about allocators"
    contains "$output" "page.c:3: bench/harness/subjects/allocators.h is about allocators"
    contains "$output" "shared.c:1: bench/harness/commands/run/run.h belongs to another command"
}

@test "lint refuses a circle of calls, and one of includes" {
    local base=bench/harness/base
    mkdir -p allocators $base
    printf 'void %s(void);\n' a b c >$base/all.h
    printf 'void a(void)\n{\n    b();\n}\n' >$base/a.c
    printf 'void b(void)\n{\n    c();\n}\n' >$base/b.c
    printf 'void c(void)\n{\n    /* not\n a() */ puts("a()");\n}\n' >$base/c.c
    echo '#include "base/two.h"' >$base/one.h
    touch $base/two.h
    run -0 "$ROOT/scripts/check-layers.sh" .
    sed -i 's/puts.*/a();/' $base/c.c
    echo '#include "base/one.h"' >$base/two.h
    run -1 "$ROOT/scripts/check-layers.sh" .
    contains "${lines[0]}" ": $base/a.c $base/b.c $base/c.c"
    contains "${lines[1]}" ": $base/one.h $base/two.h"
}

# bats test_tags=plain
@test "ThreadSanitizer's tests run where setarch -R is refused, as in Docker" {
    run ! "$PROGRAMS/as_in_docker" setarch -R true
    ONLY='tsan tests/unit/trend_test' run -0 "$PROGRAMS/as_in_docker" "$ROOT/scripts/run-tests.sh" unit
    contains "$output" " passed, 0 failed"
}

@test "a hyperfine that is too old is found out first, and the bench goes on without it" {
    mkdir bin
    printf '#!/bin/sh\necho "Error: Could not measure shell execution time." >&2; exit 1\n' >bin/hyperfine
    chmod +x bin/hyperfine
    PATH=$PWD/bin:$PATH run -2 "$HARNESS" time -- touch ran
    contains "$output" "1.13 or later"
    [ ! -e ran ]
    PATH=$PWD/bin:$PATH ALLOCATORS=mimalloc WORKLOADS=churn THREADS=1 ROUNDS=1 SCALE=0.01 RESULTS=out \
        run -0 "$ROOT/scripts/bench.sh" "$HARNESS" bench
    contains "${lines[0]}" "without the cross-check"
    equal "$(query out/latest.csv "select distinct timer from r")" internal
}
