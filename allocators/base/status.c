/* A thread's last error lies in a page of its own, mapped at its first failure. In thread-local
 * storage it would be taken out of every thread's stack. */
#include "base/status.h"

#include "base/pages.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024 };

static pthread_key_t message_key;
static bool have_key;
static char no_room[] = "no memory for the details of the failure";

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

static void drop_message(void *message)
{
    if (message != no_room)
        memsys_pages_unmap(message, MESSAGE_SIZE);
}

static void make_key(void)
{
    have_key = pthread_key_create(&message_key, drop_message) == 0;
}

static char *own_message(void)
{
    static pthread_once_t made = PTHREAD_ONCE_INIT;
    pthread_once(&made, make_key);
    return have_key ? pthread_getspecific(message_key) : no_room;
}

memsys_status memsys_fail(memsys_status status, const char *format, ...)
{
    /* Formatted first: an argument may be the earlier message. */
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    int saved_errno = errno;
    char *place = own_message();
    if (have_key && (!place || place == no_room)) {
        place = memsys_pages_map(MESSAGE_SIZE);
        pthread_setspecific(message_key, place ? place : no_room);
    }
    if (have_key && place)
        memcpy(place, message, strlen(message) + 1);
    errno = saved_errno;
    return status;
}

const char *memsys_last_error(void)
{
    const char *message = own_message();
    return message ? message : "";
}
