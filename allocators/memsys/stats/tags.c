/* Tags. A thread counts into its own record whether stats are on or not, which makes the live
 * figures a balance. The other figures are read against baselines, as in stats.c. */
#include "memsys/core/path.h"
#include "memsys/stats/registry.h"

static memsys_tag_counts baselines[MEMSYS_MAX_TAGS + 1]; /* under the control lock */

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
        raw.frees += memsys_counter_read(&thread->tags[tag].frees);
        raw.bytes_freed += memsys_counter_read(&thread->tags[tag].bytes_freed);
    }
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        raw.allocs += memsys_counter_read(&thread->tags[tag].allocs);
        raw.bytes_allocated += memsys_counter_read(&thread->tags[tag].bytes_allocated);
    }
    return raw;
}

static bool is_counted(memsys_tag tag)
{
    return memsys_tag_names.entries[tag].always || memsys_stats_enabled();
}

void memsys_tags_flip(void)
{
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++) {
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
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++)
        baselines[tag] = is_counted(tag) ? gather(tag) : (memsys_tag_counts){0};
}

void memsys_tag_snapshot(memsys_tag tag, memsys_tag_stats *stats)
{
    memsys_lock();
    memsys_tag_counts raw = gather(tag);
    bool counted = is_counted(tag);
    *stats = (memsys_tag_stats){.live_blocks = (int64_t)(raw.allocs - raw.frees),
                                .live_bytes = (int64_t)(raw.bytes_allocated - raw.bytes_freed)};
#define X(name) stats->name = counted ? raw.name - baselines[tag].name : baselines[tag].name;
    MEMSYS_TAG_COUNTERS(X)
#undef X
    memsys_unlock();
}

memsys_status memsys_tag_read(memsys_tag tag, memsys_tag_stats *stats)
{
    if (!stats)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_tag_read needs a struct to fill");
    if (!memsys_tag_name(tag))
        return memsys_fail(MEMSYS_NOT_FOUND, "there is no tag %u; get one from memsys_tag_register",
                           tag);
    if (!is_counted(tag))
        return MEMSYS_STATS_OFF;
    memsys_tag_snapshot(tag, stats);
    return MEMSYS_OK;
}

void *memsys_tagged_alloc(memsys_tag tag, size_t size)
{
    return tag > memsys_tag_count() ? memsys_path_fail(EINVAL)
                                    : memsys_path_alloc((memsys_request){.size = size, .tag = tag});
}

void *memsys_tagged_alloc_zeroed(memsys_tag tag, size_t count, size_t size)
{
    return tag > memsys_tag_count()
               ? memsys_path_fail(EINVAL)
               : memsys_path_alloc_zeroed((memsys_request){.size = size, .tag = tag}, count);
}

void *memsys_tagged_alloc_aligned(memsys_tag tag, size_t alignment, size_t size)
{
    return tag > memsys_tag_count()
               ? memsys_path_fail(EINVAL)
               : memsys_path_alloc_aligned((memsys_request){.size = size, .tag = tag}, alignment);
}

void *memsys_tagged_realloc(memsys_tag tag, void *block, size_t old_size, size_t new_size)
{
    return tag > memsys_tag_count()
               ? memsys_path_fail(EINVAL)
               : memsys_request_realloc(block, &(memsys_request){.size = old_size, .tag = tag},
                                        new_size);
}

void memsys_tagged_free(memsys_tag tag, void *block, size_t size)
{
    if (!block)
        return;
    if (MEMSYS_UNLIKELY(tag > memsys_tag_count())) {
        memsys_misuse_report(MEMSYS_BAD_HANDLE, block,
                             "free of %p with the unregistered tag %u; pass the tag that the block "
                             "was allocated with",
                             block, tag);
        tag = 0;
    }
    memsys_path_free(block, (memsys_request){.size = size, .tag = tag});
}
