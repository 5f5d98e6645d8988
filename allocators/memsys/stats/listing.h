/* Every counter, with its name and what it belongs to. */
#pragma once

#include "memsys/stats/registry.h"

#include <stdio.h>

typedef enum memsys_owner {
    MEMSYS_OF_PROCESS,
    MEMSYS_OF_SIZES, /* the buckets, in order */
    MEMSYS_OF_TAG,
    MEMSYS_OF_PROGRAM
} memsys_owner;

typedef struct memsys_listed {
    char name[2 * (MEMSYS_MAX_NAME + 1)];
    memsys_owner owner;
    memsys_name registered; /* of a tag, or of the program's counter */
    const char *field; /* lasts as long as the process; "" for a bucket or the program's value */
    int64_t value;
    bool current; /* it is being counted now */
} memsys_listed;

/* A 0 that is not being counted would pass for a measurement. */
static inline bool memsys_listed_is_measured(const memsys_listed *counter)
{
    return counter->current || counter->value != 0;
}

typedef void memsys_listing_visitor(const memsys_listed *counter, void *context);
void memsys_listing_walk(memsys_listing_visitor *visit, void *context);

/* A name as a string of JSON or OpenMetrics. */
static inline void memsys_write_quoted(FILE *file, const char *name)
{
    fputc('"', file);
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            fputc('\\', file);
        fputc(*name, file);
    }
    fputc('"', file);
}

/* False, with errno set, if there is no memory. */
bool memsys_openmetrics_write(FILE *file);
