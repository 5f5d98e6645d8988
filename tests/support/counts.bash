# shellcheck shell=bash
# For the tests of --timer=instructions.

# A short count into r.csv, on one thread unless --threads is given.
count() {
    local threads=--threads=1
    [[ $* != *--threads* ]] || threads=
    "$HARNESS" --timer=instructions --scale=0.01 --csv=r.csv $threads "$@"
}

# allocator NAME [FLAG...]: builds tests/allocators/counted.c as ./NAME.so.
allocator() {
    cc -O2 -D_GNU_SOURCE -fno-builtin -shared -fPIC "${@:2}" "$ROOT/tests/allocators/counted.c" -o "$1.so"
}
