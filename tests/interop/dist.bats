#!/usr/bin/env bats
# A whole build from the source archive, which takes too long for `make test`.

load ../support/command

@test "the source archive builds and installs a harness that runs without the sources" {
    make -C "$ROOT" dist BUILD="$PWD/out"
    tar -xf out/memsys-*.tar.gz
    make -C memsys-*/ -j2 install BUILD=build SETUP=0 PREFIX="$PWD/prefix"

    make -C memsys-*/ dist BUILD=build
    equal "$(tar -tf memsys-*/build/memsys-*.tar.gz | sort)" "$(tar -tf out/memsys-*.tar.gz | sort)"

    rm -r memsys-*/
    run -0 prefix/bin/memsys-harness --workload=refcount --allocator=system --threads=2 --stats \
        --rounds=1 --scale=0.01
    contains "$output" "swap guard held"
}
