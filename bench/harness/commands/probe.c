#include "commands/probe.h"

#include "backends/kind.h"
#include "base/pages.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

probe_report *probe_shared;
const memsys_backend *probe_backend;
size_t probe_stack_bytes;

static memsys_symbol symbols[ENTRY_COUNT];
static int error_stream = -1;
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

const memsys_backend *probe_open(const char *source)
{
    const memsys_backend *backend;
    if (memsys_backend_open(source, &backend) != MEMSYS_OK)
        channel_give_up("%s", memsys_last_error());
    return backend;
}

void probe_start(const memsys_backend *backend)
{
    probe_backend = backend;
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

void probe_lead(void)
{
    is_main_thread = true;
}

pthread_t probe_start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (probe_stack_bytes)
        pthread_attr_setstacksize(&attributes, probe_stack_bytes);
    int error = pthread_create(&thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    if (error)
        channel_give_up("cannot start a thread: %s; raise the limits (ulimit -u, -v), or in stress "
                        "lower --threads or --max-memory",
                        strerror(error));
    return thread;
}

void probe_meet(pthread_barrier_t *barrier)
{
    channel_beat();
    pthread_barrier_wait(barrier);
}

void *probe_records(size_t bytes)
{
    void *records = memsys_pages_map(bytes);
    if (!records)
        channel_give_up("no memory for the worker's own records; raise the limit (ulimit -v)");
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
    if (probe_shared->state == PROBE_BROKEN)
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
    probe_end(PROBE_ABSENT, "", "it has no %s", what);
}

/* Only the main thread reports progress. Otherwise the work of the others would hide that it is
 * stuck. */
static void note(probe_call call)
{
    if (!is_main_thread)
        return;
    probe_shared->call = call;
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
    probe_shared->misuse = MISUSE_UNDER_WAY;
}

void probe_set_stage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(probe_shared->stage, sizeof probe_shared->stage, format, arguments);
    va_end(arguments);
}

void probe_differs(const char *format, ...)
{
    char text[2 * PROBE_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(probe_shared->differences);
    snprintf(probe_shared->differences + used, sizeof probe_shared->differences - used, "%s%s",
             used ? "; " : "", text);
}

void probe_end(probe_state state, const char *culprit, const char *format, ...)
{
    static bool taken;
    while (__atomic_exchange_n(&taken, true, __ATOMIC_ACQUIRE))
        pause();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(probe_shared->detail, sizeof probe_shared->detail, format, arguments);
    va_end(arguments);
    snprintf(probe_shared->culprit, sizeof probe_shared->culprit, "%s", culprit);
    probe_shared->state = state;
    _exit(state >= PROBE_BROKEN ? EXIT_FINDING : EXIT_WELL);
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
