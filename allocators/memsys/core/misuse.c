/* Misuse that cannot be answered with a status. */
#include "memsys/core/control.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Under the control lock. */
static memsys_misuse_handler *current_handler;
static void *current_context;

void memsys_set_misuse_handler(memsys_misuse_handler *handler, void *context)
{
    memsys_lock();
    current_handler = handler;
    current_context = context;
    memsys_unlock();
}

void memsys_misuse_report(memsys_misuse misuse, const void *block, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    memsys_lock();
    memsys_misuse_handler *handler = current_handler;
    void *context = current_context;
    memsys_unlock();
    if (!handler) {
        fprintf(stderr, "memsys: %s\n", message);
        abort();
    }
    handler(misuse, block, message, context);
}
