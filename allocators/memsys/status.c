#include "memsys/control.h"
#include "memsys/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *memsys_version(void)
{
    return MEMSYS_VERSION;
}

const char *memsys_status_text(memsys_status status)
{
    switch (status) {
    case MEMSYS_OK:
        return "ok";
    case MEMSYS_BLOCKS_LIVE:
        return "blocks are live";
    case MEMSYS_STATS_OFF:
        return "stats are off";
    case MEMSYS_INVALID_ARGUMENT:
        return "invalid argument";
    case MEMSYS_NOT_FOUND:
        return "not found";
    case MEMSYS_BAD_BACKEND:
        return "the library cannot serve as a backend";
    case MEMSYS_NO_MEMORY:
        return "out of memory";
    case MEMSYS_UNSUPPORTED:
        return "not supported";
    case MEMSYS_LIMIT:
        return "a limit was reached";
    case MEMSYS_IO_ERROR:
        return "input or output failed";
    case MEMSYS_LEAKED:
        return "blocks leaked";
    case MEMSYS_WRONG_THREAD:
        return "called on the wrong thread";
    }
    return "unknown status";
}

memsys_status memsys_fail(memsys_status status, const char *format, ...)
{
    /* Formatted first: an argument may be the earlier message, or dlerror's text, which a thread's
     * first entry frees. */
    char message[sizeof((memsys_thread *)NULL)->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memsys_thread *thread = memsys_thread_enter();
    memcpy(thread->error, message, strlen(message) + 1);
    memsys_thread_leave(thread);
    return status;
}

const char *memsys_last_error(void)
{
    memsys_thread *thread = memsys_thread_enter();
    /* Other threads write to the spare record, so its text cannot be handed out. */
    const char *error =
        thread->is_spare ? "no details are kept for a thread that is exiting" : thread->error;
    memsys_thread_leave(thread);
    return error;
}
