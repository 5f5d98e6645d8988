#include "commands/probe.h"

#include "backends/kind.h"
#include "base/pages.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static memsys_symbol symbols[ENTRY_COUNT];
static int error_stream = -1;
static const memsys_backend *subject;
static probe_report *shared;
static __thread bool is_main_thread;
static __thread int returned_code;
static __thread bool cleared_result;

/* The standard name is what a program gets. Some builds have only their prefixed names. */
static memsys_symbol find(const memsys_backend *backend, const char *name)
{
    memsys_symbol symbol = memsys_backend_symbol(backend, name);
    for (const char *const *prefix = backend->kind->prefixes; !symbol && *prefix; prefix++)
        symbol = memsys_backend_prefixed_symbol(backend, *prefix, name);
    return symbol;
}

void probe_start(const memsys_backend *backend, probe_report *report)
{
    shared = report;
    subject = backend;
    probe_lead();
    for (probe_entry entry = ENTRY_MALLOC; entry < ENTRY_COUNT; entry++)
        symbols[entry] = entries[entry].family == FAMILY_USUAL
                             ? find(backend, entries[entry].symbol)
                             : memsys_backend_symbol(backend, entries[entry].symbol);
    /* glibc's pass their calls on to the process's malloc, which may be another's. */
    bool is_bypassed =
        backend->kind == &memsys_kind_system && symbols[ENTRY_REALLOC] != (memsys_symbol)realloc;
    for (probe_entry entry = ENTRY_MALLOC; is_bypassed && entry < ENTRY_COUNT; entry++)
        if (entries[entry].family == FAMILY_EXTRA)
            symbols[entry] = NULL;
    if (!symbols[ENTRY_USABLE_SIZE])
        symbols[ENTRY_USABLE_SIZE] = (memsys_symbol)backend->plain.usable_size;
    if (!backend->library) { /* a static program, or a stand-in */
        symbols[ENTRY_MALLOC] = (memsys_symbol)backend->plain.malloc;
        symbols[ENTRY_CALLOC] = (memsys_symbol)backend->plain.calloc;
        symbols[ENTRY_REALLOC] = (memsys_symbol)backend->plain.realloc;
        symbols[ENTRY_FREE] = (memsys_symbol)backend->plain.free;
    }
}

probe_report *probe_own_report(void)
{
    return shared;
}

const memsys_backend *probe_backend(void)
{
    return subject;
}

void probe_lead(void)
{
    is_main_thread = true;
}

pthread_t probe_start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, function, argument);
    if (error)
        channel_give_up("cannot start a thread: %s; raise the limits (ulimit -u, -v)",
                        strerror(error));
    return thread;
}

void *probe_records(size_t bytes)
{
    void *records = memsys_pages_map(bytes);
    if (!records)
        channel_give_up("no memory for the check's own records; raise the limit (ulimit -v)");
    return records;
}

pid_t probe_fork(void)
{
    pid_t child = fork();
    if (child < 0)
        channel_give_up("cannot fork: %s; raise the limit (ulimit -u)", strerror(errno));
    return child;
}

int probe_wait(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (shared->state == PROBE_BROKEN)
        _exit(EXIT_FINDING);
    return status;
}

bool probe_has(probe_entry entry)
{
    return symbols[entry] != NULL;
}

void probe_require(probe_entry first, probe_entry last, const char *what)
{
    for (probe_entry entry = first; entry <= last; entry++)
        if (probe_has(entry))
            return;
    probe_differs("it has no %s", what);
    shared->state = PROBE_ABSENT;
    _exit(EXIT_WELL);
}

/* Only the main thread reports progress. Otherwise the work of the others would hide that it is
 * stuck. */
static void note(probe_call call)
{
    if (!is_main_thread)
        return;
    shared->call = call;
    channel_beat();
}

/* Every argument and result is a whole register, so one type of function does for all. */
static uintptr_t invoke(probe_call call, void **result)
{
    static const char nothrow;
    uintptr_t words[3] = {0};
    const char *letters = entries[call.entry].arguments;
    for (size_t i = 0; i < LENGTH(words) && letters[i]; i++)
        words[i] = letters[i] == 'p'   ? (uintptr_t)call.block
                   : letters[i] == 'o' ? (uintptr_t)result
                   : letters[i] == 't' ? (uintptr_t)&nothrow
                   : letters[i] == 's' ? call.size
                                       : call.other;
    note(call);
    return ((uintptr_t(*)(uintptr_t, uintptr_t, uintptr_t))symbols[call.entry])(words[0], words[1],
                                                                                words[2]);
}

void *probe_try(probe_call call)
{
    void *result = &result;
    uintptr_t returned = invoke(call, &result);
    if (call.entry != ENTRY_POSIX_MEMALIGN)
        return entries[call.entry].role == ROLE_FREES ? NULL : (void *)returned;
    returned_code = (int)returned;
    cleared_result = !result;
    if (returned_code != 0 && result && result != &result)
        probe_broken(call, "it failed, and yet set p to %p", result);
    if (returned_code == 0 && result == &result)
        probe_broken(call, "it returned 0, and did not set p");
    if (returned_code == 0 && !result && call.size)
        probe_broken(call, "it returned 0, and set p to NULL");
    return returned_code == 0 ? result : NULL; // NOLINT(clang-analyzer-core.StackAddressEscape)
}

int probe_returned_code(void)
{
    return returned_code;
}

bool probe_cleared_result(void)
{
    return cleared_result;
}

void *probe_get(probe_call call)
{
    void *block = probe_try(call);
    if (!block)
        probe_broken(call, "an ordinary request was refused");
    return block;
}

void *probe_malloc(size_t size)
{
    return probe_get((probe_call){ENTRY_MALLOC, .size = size});
}

void probe_free(void *block)
{
    probe_try((probe_call){ENTRY_FREE, .block = block});
}

size_t probe_usable_size(probe_call call)
{
    call.entry = ENTRY_USABLE_SIZE;
    return invoke(call, NULL);
}

void probe_silence(void)
{
    error_stream = dup(STDERR_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO); /* a worker's standard output is /dev/null */
}

void probe_announce_misuse(void)
{
    dup2(error_stream, STDERR_FILENO);
    shared->misuse = MISUSE_UNDER_WAY;
}

void probe_broken(probe_call call, const char *format, ...)
{
    static bool taken;
    while (__atomic_exchange_n(&taken, true, __ATOMIC_ACQUIRE))
        pause();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shared->breach, sizeof shared->breach, format, arguments);
    va_end(arguments);
    shared->failing = call;
    shared->state = PROBE_BROKEN;
    _exit(EXIT_FINDING);
}

void probe_differs(const char *format, ...)
{
    char text[2 * PROBE_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(shared->differences);
    snprintf(shared->differences + used, sizeof shared->differences - used, "%s%s",
             used ? "; " : "", text);
}

void probe_unfinished(const char *why)
{
    snprintf(shared->differences, sizeof shared->differences, "%s", why);
    shared->state = PROBE_UNFINISHED;
    _exit(EXIT_WELL);
}

size_t probe_next_size(size_t size)
{
    if (size <= 1024)
        return size + 1;
    size_t step = ((size_t)1 << (63 - __builtin_clzll(size))) / 4;
    size_t next = size % step == 1 ? size + step - 2 : size + 1;
    return next <= PROBE_LARGEST_SIZE ? next : 0;
}

size_t probe_batch(size_t size)
{
    size_t count = ((size_t)256 << 10) / size;
    return count < 2 ? 2 : count > PROBE_LARGEST_BATCH ? PROBE_LARGEST_BATCH : count;
}
