/* The registries of tags and counters. An entry is written under the control lock, before the count
 * of uses that publishes it, so whoever holds its number needs no lock. Entry 0 is unused. */
#pragma once

#include "memsys/inline.h"
#include "memsys/named.h"

typedef struct memsys_name {
    char text[MEMSYS_MAX_NAME + 1];
    memsys_counter_kind kind; /* 0 for a tag */
    bool always;
    uint64_t uses; /* registrations less releases; the entry is vacant at 0 */
} memsys_name;

typedef struct memsys_names {
    const char *noun;
    uint32_t limit;
    uint32_t count; /* the highest number so far */
    memsys_name *entries;
} memsys_names;

extern MEMSYS_HIDDEN memsys_names memsys_tag_names, memsys_counter_names;

/* NULL if there is no such entry. */
static inline const memsys_name *memsys_names_get(const memsys_names *names, uint32_t number)
{
    return number <= names->limit && __atomic_load_n(&names->entries[number].uses, __ATOMIC_ACQUIRE)
               ? &names->entries[number]
               : NULL;
}

memsys_status memsys_names_register(memsys_names *names, const char *text, memsys_counter_kind kind,
                                    unsigned flags, uint32_t *number);

/* Under the control lock, once the stats switch has its new value. */
void memsys_tags_flip(void);
void memsys_tags_reset(void);
/* The highest peak that a tag has reached since the last flip or reset, or 0. */
int64_t memsys_tags_highest_peak(void);
void memsys_counters_reset(void);

/* With stats off these give what was counted before. They take the control lock. The first
 * copies the entry too, and is false if there is none. */
bool memsys_tag_snapshot(memsys_tag tag, memsys_name *name, memsys_tag_stats *stats);
void memsys_counter_snapshot(memsys_counter counter, int64_t *value, int64_t *calls);
