/* Tags. A thread counts into its own record whether stats are on or not, which makes the live
 * figures a balance. The other figures are read against baselines, as in stats.c. */
#include "memsys/core/path.h"
#include "memsys/stats/registry.h"

#include <inttypes.h>

/* Under the control lock. */
static memsys_tag_counts baselines[MEMSYS_MAX_TAGS + 1];
static int64_t earlier_peaks[MEMSYS_MAX_TAGS + 1]; /* at the last flip or reset */

memsys_status memsys_tag_register(const char *name, unsigned flags, memsys_tag *tag)
{
    return memsys_names_register(&memsys_tag_names, name, 0, flags, tag);
}

memsys_tag memsys_tag_count(void)
{
    return __atomic_load_n(&memsys_tag_names.count, __ATOMIC_ACQUIRE);
}

const char *memsys_tag_name(memsys_tag tag)
{
    const memsys_name *name = memsys_names_get(&memsys_tag_names, tag);
    return name ? name->text : NULL;
}

/* Frees first, so that the live figures are never too low. */
static memsys_tag_counts gather(memsys_tag tag)
{
    memsys_tag_counts raw = {0};
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        raw.frees += memsys_counter_read(&thread->tags[tag].counts.frees);
        raw.bytes_freed += memsys_counter_read(&thread->tags[tag].counts.bytes_freed);
    }
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        raw.allocs += memsys_counter_read(&thread->tags[tag].counts.allocs);
        raw.bytes_allocated += memsys_counter_read(&thread->tags[tag].counts.bytes_allocated);
    }
    return raw;
}

static bool is_counted(memsys_tag tag)
{
    return memsys_tag_names.entries[tag].always || (memsys_switches() & MEMSYS_SWITCH_STATS);
}

void memsys_tags_flip(void)
{
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++) {
        earlier_peaks[tag] = memsys_tag_peak_read(tag);
        if (memsys_tag_names.entries[tag].always)
            continue;
        memsys_tag_counts raw = gather(tag);
#define X(name) baselines[tag].name = raw.name - baselines[tag].name;
        MEMSYS_TAG_COUNTERS(X)
#undef X
    }
}

void memsys_tags_reset(void)
{
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++) {
        baselines[tag] = is_counted(tag) ? gather(tag) : (memsys_tag_counts){0};
        memsys_tag_peak_reset(tag);
        earlier_peaks[tag] = memsys_tag_peak_read(tag);
    }
}

int64_t memsys_tags_highest_peak(void)
{
    int64_t highest = 0;
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++) {
        int64_t peak = memsys_tag_peak_read(tag);
        highest = peak > earlier_peaks[tag] && peak > highest ? peak : highest;
    }
    return highest;
}

bool memsys_tag_snapshot(memsys_tag tag, memsys_name *name, memsys_tag_stats *stats)
{
    memsys_lock();
    const memsys_name *entry = memsys_names_get(&memsys_tag_names, tag);
    if (entry) {
        *name = *entry;
        memsys_tag_counts raw = gather(tag);
        bool counted = is_counted(tag);
        *stats = (memsys_tag_stats){.live_blocks = (int64_t)(raw.allocs - raw.frees),
                                    .live_bytes = (int64_t)(raw.bytes_allocated - raw.bytes_freed),
                                    .peak_live_bytes = memsys_tag_peak_read(tag)};
#define X(name) stats->name = counted ? raw.name - baselines[tag].name : baselines[tag].name;
        MEMSYS_TAG_COUNTERS(X)
#undef X
    }
    memsys_unlock();
    return entry;
}

static memsys_status no_such_tag(memsys_tag tag)
{
    return memsys_fail(MEMSYS_NOT_FOUND, "there is no tag %u; get one from memsys_tag_register",
                       tag);
}

memsys_status memsys_tag_read(memsys_tag tag, memsys_tag_stats *stats)
{
    if (!stats)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_tag_read needs a struct to fill");
    memsys_name name;
    memsys_tag_stats read;
    if (!memsys_tag_snapshot(tag, &name, &read))
        return no_such_tag(tag);
    if (!name.always && !(memsys_switches() & MEMSYS_SWITCH_STATS))
        return MEMSYS_STATS_OFF;
    *stats = read;
    return MEMSYS_OK;
}

memsys_status memsys_tag_balance(memsys_tag tag, int64_t *blocks)
{
    memsys_name name;
    memsys_tag_stats stats;
    if (!memsys_tag_snapshot(tag, &name, &stats))
        return no_such_tag(tag);
    *blocks = stats.live_blocks;
    return MEMSYS_OK;
}

/* Under the lock. Returns the live blocks that are in the way. */
static int64_t release(memsys_tag tag)
{
    memsys_name *entry = &memsys_tag_names.entries[tag];
    if (entry->uses == 1) {
        memsys_tag_counts raw = gather(tag);
        if (raw.allocs != raw.frees)
            return (int64_t)(raw.allocs - raw.frees);
        memsys_tag_ledgers_clear(tag);
        baselines[tag] = (memsys_tag_counts){0};
        earlier_peaks[tag] = 0;
    }
    __atomic_store_n(&entry->uses, entry->uses - 1, __ATOMIC_RELEASE);
    return 0;
}

memsys_status memsys_tag_release(memsys_tag tag)
{
    memsys_lock();
    bool is_known = memsys_tag_name(tag);
    int64_t live = is_known ? release(tag) : 0;
    memsys_unlock();
    if (live)
        return memsys_fail(MEMSYS_BLOCKS_LIVE,
                           "live blocks of the tag '%s': %" PRId64
                           "; free each with its tag before the release",
                           memsys_tag_name(tag), live);
    return is_known ? MEMSYS_OK : no_such_tag(tag);
}

static bool is_unknown(memsys_tag tag)
{
    return MEMSYS_UNLIKELY(!memsys_names_get(&memsys_tag_names, tag)) && tag != 0;
}

void *memsys_tagged_alloc(memsys_tag tag, size_t size)
{
    return is_unknown(tag) ? memsys_path_fail(EINVAL)
                           : memsys_path_alloc((memsys_request){.size = size, .tag = tag});
}

void *memsys_tagged_alloc_zeroed(memsys_tag tag, size_t count, size_t size)
{
    return is_unknown(tag)
               ? memsys_path_fail(EINVAL)
               : memsys_path_alloc_zeroed((memsys_request){.size = size, .tag = tag}, count);
}

void *memsys_tagged_alloc_aligned(memsys_tag tag, size_t alignment, size_t size)
{
    return is_unknown(tag)
               ? memsys_path_fail(EINVAL)
               : memsys_path_alloc_aligned((memsys_request){.size = size, .tag = tag}, alignment);
}

void *memsys_tagged_realloc(memsys_tag tag, void *block, size_t old_size, size_t new_size)
{
    return is_unknown(tag) ? memsys_path_fail(EINVAL)
                           : memsys_request_realloc(
                                 block, &(memsys_request){.size = old_size, .tag = tag}, new_size);
}

MEMSYS_ALWAYS_INLINE void free_tagged(void *block, memsys_request claimed)
{
    if (!block)
        return;
    if (is_unknown(claimed.tag)) {
        memsys_misuse_report(MEMSYS_BAD_HANDLE, block,
                             "free of %p with the unregistered tag %u; pass the tag that the block "
                             "was allocated with",
                             block, claimed.tag);
        claimed.tag = 0;
    }
    memsys_path_free(block, claimed);
}

void memsys_tagged_free(memsys_tag tag, void *block, size_t size)
{
    free_tagged(block, (memsys_request){.size = size, .tag = tag});
}

#define UNSIZED(bytes) ((memsys_request){.size = (bytes), .tag = tag, .unsized = true})

void *memsys_tagged_unsized_malloc(memsys_tag tag, size_t size)
{
    return is_unknown(tag) ? memsys_path_fail(EINVAL) : memsys_path_alloc(UNSIZED(size));
}

void *memsys_tagged_unsized_calloc(memsys_tag tag, size_t count, size_t size)
{
    return is_unknown(tag) ? memsys_path_fail(EINVAL)
                           : memsys_path_alloc_zeroed(UNSIZED(size), count);
}

void *memsys_tagged_unsized_aligned_alloc(memsys_tag tag, size_t alignment, size_t size)
{
    return is_unknown(tag) ? memsys_path_fail(EINVAL)
                           : memsys_path_alloc_aligned(UNSIZED(size), alignment);
}

void *memsys_tagged_unsized_realloc(memsys_tag tag, void *block, size_t size)
{
    return is_unknown(tag) ? memsys_path_fail(EINVAL)
                           : memsys_request_realloc(block, &UNSIZED(0), size);
}

void memsys_tagged_unsized_free(memsys_tag tag, void *block)
{
    free_tagged(block, UNSIZED(0));
}
