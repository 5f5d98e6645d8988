#include "commands/check/probe.h"

#include "backends/kind.h"
#include "base/pattern.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const char *const entry_names[ENTRY_COUNT] = {"",
                                                     "malloc",
                                                     "calloc",
                                                     "realloc",
                                                     "posix_memalign",
                                                     "aligned_alloc",
                                                     "memalign",
                                                     "valloc",
                                                     "pvalloc",
                                                     "malloc_usable_size",
                                                     "free"};

static memsys_symbol entries[ENTRY_COUNT];
static probe_report *shared;
static __thread bool is_main_thread;
static __thread int returned_code;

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
    is_main_thread = true;
    for (probe_entry entry = ENTRY_MALLOC; entry < ENTRY_COUNT; entry++)
        entries[entry] = find(backend, entry_names[entry]);
    if (!entries[ENTRY_USABLE_SIZE])
        entries[ENTRY_USABLE_SIZE] = (memsys_symbol)backend->plain.usable_size;
    if (!backend->library) { /* a static program, or a stand-in */
        entries[ENTRY_MALLOC] = (memsys_symbol)backend->plain.malloc;
        entries[ENTRY_CALLOC] = (memsys_symbol)backend->plain.calloc;
        entries[ENTRY_REALLOC] = (memsys_symbol)backend->plain.realloc;
        entries[ENTRY_FREE] = (memsys_symbol)backend->plain.free;
    }
}

probe_report *probe_own_report(void)
{
    return shared;
}

const char *probe_entry_name(probe_entry entry)
{
    return entry_names[entry];
}

bool probe_has(probe_entry entry)
{
    return entries[entry] != NULL;
}

static const char *spell_size(size_t size, char text[static 32])
{
    if (size == SIZE_MAX)
        return "SIZE_MAX";
    if (size > SIZE_MAX - (1 << 24))
        snprintf(text, 32, "SIZE_MAX - %zu", SIZE_MAX - size);
    else
        snprintf(text, 32, size >> 40 ? "%#zx" : "%zu", size);
    return text;
}

const char *probe_spell(probe_call call, char text[static PROBE_TEXT])
{
    char size_text[32];
    char other_text[32];
    const char *size = spell_size(call.size, size_text);
    const char *other = spell_size(call.other, other_text);
    text[0] = '\0';
    switch (call.entry) {
    case ENTRY_MALLOC:
    case ENTRY_VALLOC:
    case ENTRY_PVALLOC:
        snprintf(text, PROBE_TEXT, "%s(%s)", entry_names[call.entry], size);
        break;
    case ENTRY_CALLOC:
    case ENTRY_ALIGNED_ALLOC:
    case ENTRY_MEMALIGN:
        snprintf(text, PROBE_TEXT, "%s(%s, %s)", entry_names[call.entry], other, size);
        break;
    case ENTRY_POSIX_MEMALIGN:
        snprintf(text, PROBE_TEXT, "posix_memalign(&p, %s, %s)", other, size);
        break;
    case ENTRY_REALLOC:
        if (call.block)
            snprintf(text, PROBE_TEXT, "realloc(malloc(%s), %s)", other, size);
        else
            snprintf(text, PROBE_TEXT, "realloc(NULL, %s)", size);
        break;
    case ENTRY_USABLE_SIZE:
    case ENTRY_FREE:
        snprintf(text, PROBE_TEXT, "%s(%s)", entry_names[call.entry], call.block ? "p" : "NULL");
        break;
    default:
        break;
    }
    return text;
}

/* Other threads give no pulse, or their work would hide that the main thread is stuck. */
static void note(probe_call call)
{
    if (!is_main_thread)
        return;
    shared->call = call;
    channel_beat();
}

void *probe_try(probe_call call)
{
    note(call);
    memsys_symbol entry = entries[call.entry];
    void *block = NULL;
    switch (call.entry) {
    case ENTRY_CALLOC:
    case ENTRY_ALIGNED_ALLOC:
    case ENTRY_MEMALIGN:
        return ((void *(*)(size_t, size_t))entry)(call.other, call.size);
    case ENTRY_REALLOC:
        return ((void *(*)(void *, size_t))entry)(call.block, call.size);
    case ENTRY_POSIX_MEMALIGN:
        returned_code = ((int (*)(void **, size_t, size_t))entry)(&block, call.other, call.size);
        return returned_code == 0 ? block : NULL;
    default:
        return ((void *(*)(size_t))entry)(call.size);
    }
}

int probe_returned_code(void)
{
    return returned_code;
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
    note((probe_call){ENTRY_FREE, .block = block});
    ((void (*)(void *))entries[ENTRY_FREE])(block);
}

size_t probe_usable_size(void *block)
{
    note((probe_call){ENTRY_USABLE_SIZE, .block = block});
    return ((size_t(*)(void *))entries[ENTRY_USABLE_SIZE])(block);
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
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(shared->differences);
    snprintf(shared->differences + used, sizeof shared->differences - used, "%s%s",
             used ? "; " : "", text);
}

void probe_absent(const char *what)
{
    probe_differs("it has no %s", what);
    shared->state = PROBE_ABSENT;
    _exit(EXIT_WELL);
}

void probe_expect(probe_call call, const void *block, size_t size, uint64_t key, const char *what)
{
    char text[PROBE_TEXT];
    pattern_damage damage = pattern_compare(block, size, key);
    if (damage.bytes)
        probe_broken(call, "%s: %s", what, pattern_describe(damage, text));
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
