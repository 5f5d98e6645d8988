/* What a host, such as the preload shim, changes about the copy of the library that it carries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct memsys_host_settings {
    /* MEMSYS_DEBUG and the like are meant for the program's own memsys, if it has one. */
    bool ignores_environment;
    /* The backend is set while there is one thread, so no barrier is ever needed. */
    bool never_swaps;
    /* Both give zeroed, page-aligned memory or NULL. For the store, ever smaller sizes are tried.
     */
    void *(*map_thread_record)(size_t size);
    void *(*map_store)(size_t size);
    /* A forked child then starts with no records, and maps a store when it makes its first. */
    bool shares_store;
    /* A forked child is scanned all the same, so the store has extents: see store.h. */
    bool keeps_extents;
    /* The profiler is started before any dlopen of the program's, so no module so far can go. */
    bool starts_first;
    /* Runs rare work that needs much stack. NULL runs it in place. */
    void (*call_with_room)(void (*function)(void *), void *argument);
    /* Hears of what a backend's constructors have mapped, which no hook could see. */
    void (*note_backend_pages)(const void *pages, size_t size);
    /* A system call that the program does not expect may now kill it. Set at any time. */
    bool is_sandboxed;
} memsys_host_settings;

/* A host writes this before its first call of the library. */
extern memsys_host_settings memsys_host;

static inline bool memsys_is_sandboxed(void)
{
    return __atomic_load_n(&memsys_host.is_sandboxed, __ATOMIC_RELAXED);
}

static inline void memsys_call_with_room(void (*function)(void *), void *argument)
{
    if (memsys_host.call_with_room)
        memsys_host.call_with_room(function, argument);
    else
        function(argument);
}

/* The value of one of the library's environment variables, or NULL. */
const char *memsys_setting(const char *variable);
bool memsys_setting_is(const char *variable, const char *value);
