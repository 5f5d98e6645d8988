#!/usr/bin/env bats
# The scan against Valgrind and LeakSanitizer, and on programs that others wrote.
# shellcheck source=tests/support/reach.bash
source "$BATS_TEST_DIRNAME/../support/reach.bash"

by_sanitizer() {
    WIPE=1 LSAN_OPTIONS=symbolize=0 LD_PRELOAD=$(gcc -print-file-name=liblsan.so) "$@" 2>&1 |
        awk '/^Direct leak/ { lost += $4 } /^Indirect leak/ { indirect += $4 }
            END { print lost + 0, indirect + 0 }'
}

# agrees TOOL [SCENARIO]...: on every scenario but these.
agrees() {
    while read -r scenario lost indirect _; do
        [[ " ${*:2} " != *" $scenario "* ]] || continue
        equal "$scenario $("$1" "$(program_of "$scenario")" "$scenario" "${REACH}_library.so" </dev/null)" \
            "$scenario $lost $indirect" || return
    done < <(scenarios)
}

@test "every scenario gives the same bytes on the four allocators" {
    for allocator in $(four_allocators); do
        every_scenario_on "$allocator"
    done
}

# These are kept by pointers that neither of the other two follows.
UNFOLLOWED=(root_tagged root_past_end)

# It reads neither vector registers nor read-only pages, and calls those blocks lost. It takes the
# frames below a fiber for dead, if that has its stack in a frame, misses the loss under errx,
# and charges a child for what it has inherited.
@test "Valgrind finds the same bytes" {
    agrees by_valgrind root_thread_vector root_read_only root_fiber_in_frame lose_under_errx \
        lose_with_inherited "${UNFOLLOWED[@]}"
}

# That of gcc 12 reads neither read-only pages nor an ended thread's result, and aborts if the first
# thread has ended. It calls every block of a cycle indirect. It has no quarantine, does not clear a
# resized block, and knows nothing of fibers or of the frames of errx. Like Valgrind, it charges a
# child for what it has inherited.
@test "LeakSanitizer finds the same bytes" {
    agrees by_sanitizer root_read_only root_result root_after_main lose_cycle "${UNFOLLOWED[@]}" \
        lose_{at_reused_address,in_slack,in_regrown,under_errx,around_fiber,with_inherited} root_fiber_in_frame
    equal "$(by_sanitizer "$LOSSES" lose_cycle)" '0 1024'
}

@test "everyday programs pass with no suppression, on the four allocators" {
    git init -q .
    for allocator in $(four_allocators); do
        for command in 'ls -l /' 'git status' 'bash -c true' "curl -s file://$PWD/.git/HEAD" \
            'python3 -c pass' 'sqlite3 :memory: select(1)' 'node -e 1'; do
            # shellcheck disable=SC2086
            PATH=/usr/bin:/bin run -0 counted --lost --allocator="$allocator" -- $command
            reports '[.leaks | .lost_blocks, .indirect_blocks, .complete]' '[0,0,true]'
        done
    done
}

@test "real programs that do lose blocks lose what Valgrind says" {
    run -0 "$ROOT/scripts/compare-lost.sh" '^(perl|sort|tar|ld|troff|iconv)$'
    contains "$output" '6 of 6 agree'
    [[ $output =~ '| perl | '[1-9] ]]
}

@test "an add-on of Node's loses what Valgrind says" {
    cat >leaky.c <<'END'
#include <stdlib.h>
void *kept;
void *napi_register_module_v1(void *environment, void *exports)
{
    for (int i = 0; i < 100; i++) {
        void **volatile holder = malloc(300);
        *holder = malloc(50);
        holder = NULL;
    }
    kept = malloc(1000);
    return exports;
}
END
    cc -g -O1 -fno-builtin -shared -fPIC leaky.c -o leaky.node
    run -1 counted --lost -- /usr/bin/node -e 'require("./leaky.node")'
    reports '[.leaks.lost_bytes, .leaks.indirect_bytes, .misuse]' '[30000,5000,[]]'
    equal "$(by_valgrind /usr/bin/node -e 'require("./leaky.node")')" '30000 5000'
}

@test "a Python extension loses what Valgrind says" {
    cat >leaky.c <<'END'
#include <Python.h>
static PyObject *lose(PyObject *self, PyObject *unused)
{
    void *volatile block = malloc(700);
    block = NULL;
    Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"lose", lose, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "leaky", NULL, -1, methods};
PyMODINIT_FUNC PyInit_leaky(void) { return PyModule_Create(&module); }
END
    # shellcheck disable=SC2046
    cc -g -O1 -shared -fPIC $(pkg-config --cflags python3) leaky.c -o leaky.so
    script=$'import leaky\nfor i in range(100): leaky.lose(); bytes(660)'
    run -1 counted --lost -- /usr/bin/python3 -c "$script"
    reports '.leaks.lost_bytes' 70000
    equal "$(by_valgrind /usr/bin/python3 -c "$script")" '70000 0'
}

@test "ten million blocks in one list are judged, kept or lost" {
    counted --lost -- "$REACH" long_list 10000000 kept
    reports "$KINDS" '[0,0,240000000]'
    run -1 counted --lost -- "$REACH" long_list 10000000 lost scattered
    reports "$KINDS" '[24,239999976,0]'
}
