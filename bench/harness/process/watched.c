#include "process/watched.h"

#include "base/quantity.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUSY_GROWTH = 4 << 20 }; /* between two looks */

typedef struct watch {
    const watched_request *request;
    watched_outcome *outcome;
    uint64_t beats;
    int64_t looked_ns, still_ns;
    pid_t process;
} watch;

static int64_t resident_bytes_of(pid_t process)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/statm", (int)process);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

/* The number comes from memory that the allocator under test can overwrite. */
static bool is_our_child(pid_t process)
{
    siginfo_t info;
    return process > 0 && waitid(P_PID, (id_t)process, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void look(void *context)
{
    watch *watching = context;
    const watched_request *request = watching->request;
    watched_outcome *outcome = watching->outcome;
    if (request->tick)
        request->tick(request->context);
    pid_t claimed = __atomic_load_n(&request->pulse->process, __ATOMIC_RELAXED);
    if (!watching->process && is_our_child(claimed))
        watching->process = claimed;

    /* A long gap between looks means that we were stopped too, as on a suspended machine. */
    int64_t now = process_now_ns();
    int64_t gap = now - watching->looked_ns < SECOND ? now - watching->looked_ns : 0;
    watching->looked_ns = now;
    if (!watching->process || outcome->ending != WATCHED_ENDED)
        return;

    /* Filling one giant block can take seconds, and is progress too. */
    int64_t resident = resident_bytes_of(watching->process);
    uint64_t beats = __atomic_load_n(&request->pulse->beats, __ATOMIC_RELAXED);
    bool moved = beats != watching->beats || resident > outcome->peak_resident + BUSY_GROWTH;
    watching->still_ns = moved ? 0 : watching->still_ns + gap;
    watching->beats = beats;
    if (resident > outcome->peak_resident)
        outcome->peak_resident = resident;
    if (request->most_resident && resident > request->most_resident)
        outcome->ending = WATCHED_TOO_LARGE;
    else if (watching->still_ns >= request->patience_ns)
        outcome->ending = WATCHED_HUNG;
    if (outcome->ending != WATCHED_ENDED)
        kill(watching->process, SIGKILL);
}

void watched_run(const watched_request *request, watched_outcome *outcome)
{
    *outcome = (watched_outcome){.ending = WATCHED_ENDED};
    int64_t started = process_now_ns();
    watch watching = {.request = request, .outcome = outcome, .looked_ns = started};
    process_request process = {
        .environment = request->environment, .tick = look, .context = &watching};
    text_list_add(&process.arguments, process_self());
    text_list_add(&process.arguments, request->command);
    text_list_add(&process.arguments, "--");
    text_list_add(&process.arguments, arena_format("%d", request->descriptor));
    for (size_t i = 0; i < request->operands.count; i++)
        text_list_add(&process.arguments, request->operands.items[i]);
    process_run(&process, &outcome->process);
    outcome->wall_ns = process_now_ns() - started;

    if (outcome->process.ending == PROCESS_INTERRUPTED)
        outcome->ending = WATCHED_INTERRUPTED;
    else if (outcome->process.ending == PROCESS_NOT_STARTED)
        give_up("a worker %s; raise the limits (ulimit -u, -v)",
                process_describe(&outcome->process));
    else if (request->pulse->trouble[0])
        give_up("%s", WATCHED_TEXT(request->pulse->trouble));
    else if (!request->pulse->process && !watching.process)
        give_up("a worker did not start: %s", watched_describe(outcome));
}

const char *watched_describe(const watched_outcome *outcome)
{
    const char *errors = outcome->process.errors + strspn(outcome->process.errors, "\n");
    const char *ending = process_describe(&outcome->process);
    return *errors ? arena_format("%s, saying \"%.200s\"", ending,
                                  text_printable(arena_copy(errors, strcspn(errors, "\n"))))
                   : ending;
}

void *watched_attach(text_list operands, size_t size)
{
    watched_pulse *pulse = process_shared_open(operands.count ? operands.items[0] : NULL, size);
    __atomic_store_n(&pulse->process, getpid(), __ATOMIC_RELAXED);
    return pulse;
}

void watched_give_up(watched_pulse *pulse, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pulse->trouble, sizeof pulse->trouble, format, arguments);
    va_end(arguments);
    _exit(EXIT_TROUBLE);
}
