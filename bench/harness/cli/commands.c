#include "cli/commands.h"

// clang-format off
#define COMMANDS(X) \
    X(run) \
    X(list) \
    X(gate) \
    X(compare) \
    X(history) \
    X(report) \
    X(check) \
    X(stress) \
    X(soak) \
    X(exec) \
    X(snapshot) \
    X(time) \
    X(manual) \
    X(completion) \
    X(worker) \
    X(probe_worker) \
    X(loop_worker) \
    X(check_worker) \
    X(stress_worker) \
    X(soak_worker) \
    X(time_worker)
// clang-format on

#define X(name) extern const command name##_command;
COMMANDS(X)
#undef X

const command *const commands[] = {
#define X(name) &name##_command,
    COMMANDS(X)
#undef X
        NULL};
const command *const default_command = &run_command;
