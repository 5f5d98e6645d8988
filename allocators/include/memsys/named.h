/* Tags and named counters. Include <memsys.h>, not this file. */
#ifndef MEMSYS_NAMED_H
#define MEMSYS_NAMED_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MEMSYS_MAX_TAGS 255
#define MEMSYS_MAX_COUNTERS 1024
/* A name is 1 to this many printable ASCII characters. It is copied, and lasts as long as the
 * process or until its tag is released. Registering a name again, in the same way, gives the same
 * number. */
#define MEMSYS_MAX_NAME 63

/* A flag for registration: counted and readable with stats off too. */
#define MEMSYS_ALWAYS 1u

/* Tags are numbered from 1. Tag 0 is no tag, and is allowed wherever a block takes one. */
typedef uint32_t memsys_tag;

/* The most by which each thread that has used a tag can put its peak off, in either direction. */
#define MEMSYS_TAG_PEAK_ERROR_BYTES 16384

/* The live figures are a balance: no toggle or reset disturbs them. The rest is what was counted
 * since the last reset. New fields take the place of reserved ones. */
typedef struct memsys_tag_stats {
    int64_t live_blocks;
    int64_t live_bytes;
    uint64_t allocs;
    uint64_t frees;
    uint64_t bytes_allocated;
    uint64_t bytes_freed;
    /* The highest live_bytes since the registration or the last reset, with stats on or off. It is
     * exact for a tag that one thread uses. */
    int64_t peak_live_bytes;
    uint64_t reserved[9];
} memsys_tag_stats;

MEMSYS_API memsys_status memsys_tag_register(const char *name, unsigned flags, memsys_tag *tag);
/* Undoes one registration. The last ends the tag and drops its figures, and its number may then go
 * to another name; that is refused with MEMSYS_BLOCKS_LIVE while the tag has blocks. */
MEMSYS_API memsys_status memsys_tag_release(memsys_tag tag);
/* The highest tag so far. Lower ones may have been released. */
MEMSYS_API memsys_tag memsys_tag_count(void);
/* NULL if there is no such tag. Takes no lock. */
MEMSYS_API const char *memsys_tag_name(memsys_tag tag);
/* MEMSYS_STATS_OFF with stats off, unless the tag is MEMSYS_ALWAYS. */
MEMSYS_API memsys_status memsys_tag_read(memsys_tag tag, memsys_tag_stats *stats);

/* As the calls without a tag. An unregistered tag fails with EINVAL; in a free it is misuse. */
MEMSYS_API void *memsys_tagged_alloc(memsys_tag tag, size_t size) MEMSYS_FRESH MEMSYS_SIZED(2);
MEMSYS_API void *memsys_tagged_alloc_zeroed(memsys_tag tag, size_t count, size_t size) MEMSYS_FRESH
    MEMSYS_SIZED(2, 3);
MEMSYS_API void *memsys_tagged_alloc_aligned(memsys_tag tag, size_t alignment,
                                             size_t size) MEMSYS_FRESH MEMSYS_ALIGNED(2)
    MEMSYS_SIZED(3);
MEMSYS_API void *memsys_tagged_realloc(memsys_tag tag, void *block, size_t old_size,
                                       size_t new_size) MEMSYS_SIZED(4);
MEMSYS_API void memsys_tagged_free(memsys_tag tag, void *block, size_t size);

/* The program's own counters, numbered from 1. A reset sets each to 0. */
typedef uint32_t memsys_counter;

typedef enum memsys_counter_kind {
    MEMSYS_SUM = 1,
    MEMSYS_HIGH_WATER, /* the highest value given, or 0 */
    MEMSYS_TIMER       /* nanoseconds; NAME.calls is the number of timings */
} memsys_counter_kind;

/* The name may hold no dot: names with one are memsys's own. */
MEMSYS_API memsys_status memsys_counter_register(const char *name, memsys_counter_kind kind,
                                                 unsigned flags, memsys_counter *counter);
/* A counter that is unregistered, or of another kind, is misuse. */
MEMSYS_API void memsys_sum_add(memsys_counter sum, int64_t amount);
MEMSYS_API void memsys_high_water_note(memsys_counter high_water, int64_t value);
/* Pass what start returns to stop, on any thread. While not counting, neither reads the clock. */
MEMSYS_API uint64_t memsys_timer_start(memsys_counter timer);
MEMSYS_API void memsys_timer_stop(memsys_counter timer, uint64_t started);

/* Every counter has a name: memsys.FIELD for a field of memsys_stats, memsys.sizes.up_to_BYTES for
 * a size bucket, memsys.live_blocks, memsys.live_refs, memsys.peak_error_per_thread,
 * tag.NAME.FIELD, and the program's own. Reading gives MEMSYS_NOT_FOUND, or MEMSYS_STATS_OFF for
 * one that is not being counted. */
MEMSYS_API memsys_status memsys_counter_value(const char *name, int64_t *value);
/* Visits every counter that can be read now. The visitor may call memsys; `name` lasts only until
 * it returns. */
typedef void memsys_counter_visitor(const char *name, int64_t value, void *context);
MEMSYS_API memsys_status memsys_counter_each(memsys_counter_visitor *visit, void *context);

#ifdef __cplusplus
}
#endif

#endif
