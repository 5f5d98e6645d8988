/* The registries of tags and counters. Entries are written once, under the control lock, before the
 * count that publishes them, so readers need no lock. Entry 0 is unused. */
#ifndef MEMSYS_REGISTRY_H
#define MEMSYS_REGISTRY_H

#include "memsys/inline.h"
#include "memsys/named.h"

typedef struct memsys_name {
    char text[MEMSYS_MAX_NAME + 1];
    memsys_counter_kind kind; /* 0 for a tag */
    bool always;
} memsys_name;

typedef struct memsys_names {
    const char *noun;
    uint32_t limit;
    uint32_t count;
    memsys_name *entries;
} memsys_names;

extern MEMSYS_HIDDEN memsys_names memsys_tag_names, memsys_counter_names;

/* NULL if there is no such entry. */
static inline const memsys_name *memsys_names_get(const memsys_names *names, uint32_t number)
{
    return number - 1 < __atomic_load_n(&names->count, __ATOMIC_ACQUIRE) ? &names->entries[number]
                                                                         : NULL;
}

memsys_status memsys_names_register(memsys_names *names, const char *text, memsys_counter_kind kind,
                                    unsigned flags, uint32_t *number);

/* Under the control lock, once the stats switch has its new value. */
void memsys_tags_flip(void);
void memsys_tags_reset(void);
void memsys_counters_reset(void);

/* With stats off these give what was counted before. They take the control lock. */
void memsys_tag_snapshot(memsys_tag tag, memsys_tag_stats *stats);
void memsys_counter_snapshot(memsys_counter counter, int64_t *value, int64_t *calls);

/* Visits every counter, and says of each whether it is being counted now. */
typedef void memsys_listing_visitor(const char *name, int64_t value, bool current, void *context);
void memsys_listing_walk(memsys_listing_visitor *visit, void *context);

#endif
