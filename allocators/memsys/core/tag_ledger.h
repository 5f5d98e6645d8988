/* What one thread has counted for one tag, and the tag's peak.
 *
 * A thread publishes its share of a tag's live bytes only when that has drifted by a step, and
 * meanwhile remembers the highest drift. A peak is then the published bytes plus those highs. Each
 * thread's drift and its high are within a step of 0, so together within the stated error. */
#pragma once

#include "memsys/core/ledger.h"
#include "memsys/named.h"

/* Each name is a field of memsys_tag_stats too. */
#define MEMSYS_TAG_COUNTERS(X) X(allocs) X(frees) X(bytes_allocated) X(bytes_freed)

typedef struct memsys_tag_counts {
#define X(name) uint64_t name;
    MEMSYS_TAG_COUNTERS(X)
#undef X
} memsys_tag_counts;

typedef struct memsys_tag_ledger {
    memsys_tag_counts counts;
    uint64_t published;
    int64_t high; /* a reset writes it too; whichever store wins is within a step */
} memsys_tag_ledger;

enum { MEMSYS_TAG_STEP = MEMSYS_TAG_PEAK_ERROR_BYTES / 2 };

void memsys_tag_publish(memsys_tag_ledger *own, memsys_tag tag, int64_t drift);

static inline int64_t memsys_tag_drift(const memsys_tag_ledger *own)
{
    return (int64_t)(memsys_counter_read(&own->counts.bytes_allocated) -
                     memsys_counter_read(&own->counts.bytes_freed) -
                     memsys_counter_read(&own->published));
}

/* By the owner of `ledgers`, which has one for each tag. */
MEMSYS_ALWAYS_INLINE void memsys_tag_count_bytes(memsys_tag_ledger *ledgers, memsys_tag tag,
                                                 bool grew, size_t bytes)
{
    memsys_tag_ledger *own = &ledgers[tag];
    memsys_counter_add(grew ? &own->counts.bytes_allocated : &own->counts.bytes_freed, bytes);
    int64_t drift = memsys_tag_drift(own);
    if (MEMSYS_UNLIKELY(drift > MEMSYS_TAG_STEP || drift < -MEMSYS_TAG_STEP)) {
        memsys_tag_publish(own, tag, drift);
    } else if (grew) {
        int64_t high = __atomic_load_n(&own->high, __ATOMIC_RELAXED);
        __atomic_store_n(&own->high, drift > high ? drift : high, __ATOMIC_RELAXED);
    }
}

/* These run under the control lock. */
int64_t memsys_tag_peak_read(memsys_tag tag);
/* Starts the peak again from the live bytes. */
void memsys_tag_peak_reset(memsys_tag tag);
/* For a tag that no thread is using. */
void memsys_tag_ledgers_clear(memsys_tag tag);
