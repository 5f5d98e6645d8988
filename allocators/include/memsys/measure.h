/* Scopes, the list of threads, and dumps. Include <memsys.h>, not this file. */
#ifndef MEMSYS_MEASURE_H
#define MEMSYS_MEASURE_H

#include "core.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What one thread did between a begin and an end, inner scopes included. */
typedef struct memsys_scope {
    uint64_t objects; /* as in memsys_stats */
    uint64_t allocs;
    uint64_t reallocs;
    uint64_t bytes; /* allocated; a realloc adds its growth */
    uint64_t reserved[4];
    uint64_t internal[8];
} memsys_scope;

/* Scopes nest and overlap freely, and a reset does not disturb them. The end fills in the figures
 * and returns MEMSYS_OK. It is MEMSYS_STATS_OFF if stats were off at any time since the begin, and
 * MEMSYS_WRONG_THREAD, with the scope still open, on another thread. */
MEMSYS_API void memsys_scope_begin(memsys_scope *scope);
MEMSYS_API memsys_status memsys_scope_end(memsys_scope *scope);
/* For a fiber or a task: pause its scope when it yields, on the thread that ran it, and resume it
 * on whichever thread runs it next. Nothing in between counts. Any thread may end a paused scope.
 */
MEMSYS_API memsys_status memsys_scope_pause(memsys_scope *scope);
MEMSYS_API memsys_status memsys_scope_resume(memsys_scope *scope);
/* Adds to `objects` those that the runtime made in memory of its own, such as a collected heap. */
MEMSYS_API void memsys_note_objects(uint64_t count);

typedef struct memsys_thread_stats {
    int64_t thread_id; /* as from gettid */
    uint64_t reserved[7];
    memsys_stats stats;
} memsys_thread_stats;

/* Lists every live thread that has used memsys. Sets *count to their number, and fills in as many
 * as fit: MEMSYS_LIMIT says that some did not. */
MEMSYS_API memsys_status memsys_thread_stats_list(memsys_thread_stats *list, size_t capacity,
                                                  size_t *count);

typedef enum memsys_format { MEMSYS_TEXT = 0, MEMSYS_JSON, MEMSYS_OPENMETRICS } memsys_format;

/* Writes every counter by name. With stats off, that is what was counted while they were on. When
 * nothing was counted, both write nothing and return MEMSYS_STATS_OFF. */
MEMSYS_API memsys_status memsys_dump(FILE *file, memsys_format format);
/* Creates FOLDER/memsys-PID.txt, .json or .prom, or memsys-PID-N if that name is taken. It never
 * overwrites a file or writes through a link. */
MEMSYS_API memsys_status memsys_dump_to_folder(const char *folder, memsys_format format);

#ifdef __cplusplus
}
#endif

#endif
