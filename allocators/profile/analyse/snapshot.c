#include "profile/analyse/snapshot.h"

#include "base/pages.h"
#include "base/status.h"
#include "profile/capture/labels.h"

#include <limits.h>
#include <string.h>

typedef struct reader {
    const memsys_snapshot_source *source;
    const memsys_store *store;
    memsys_profile *profile;
    size_t first_record, first_module, first_guest_frame;
    memsys_dictionary labels; /* of the guest frames */
    /* Of each record, until the locks are let go and there is time to look them up. */
    MEMSYS_LIST(uint32_t) tags;
} reader;

const void *memsys_snapshot_item(const memsys_snapshot_source *source, memsys_store_ref ref,
                                 size_t size)
{
    size_t offset = (size_t)ref * MEMSYS_STORE_UNIT;
    size_t end = source->store_size;
    return ref && offset <= end && size <= end - offset ? (const char *)source->store + offset
                                                        : NULL;
}

static void add_record(reader *from, const memsys_allocation *allocation, double weight, bool live)
{
    memsys_record record = {.address = allocation->address & ~MEMSYS_OBJECT_BIT,
                            .task = allocation->task,
                            .size = allocation->size,
                            .time_ns = allocation->time_ns,
                            .weight = weight >= 1 ? weight : 1,
                            .thread = allocation->thread,
                            .stack = allocation->stack,
                            .live = live};
    if (from->source->is_scanned) /* a block that is younger than the scan was not lost by then */
        record.kind =
            allocation->kind == MEMSYS_KIND_LOST || allocation->kind == MEMSYS_KIND_INDIRECT
                ? allocation->kind
                : MEMSYS_KIND_REACHABLE;
    if (memsys_list_push(&from->tags, &allocation->tag))
        memsys_list_push(&from->profile->records, &record);
}

static void read_samples(reader *from)
{
    size_t count = __atomic_load_n(&from->store->sample_count, __ATOMIC_ACQUIRE);
    size_t most = from->source->store_size / sizeof(memsys_stored_sample);
    for (size_t i = 0; i < count && i < most && i < MEMSYS_MAX_SAMPLE_LIMIT; i++) {
        const memsys_stored_sample *page =
            memsys_snapshot_item(from->source, from->store->sample_pages[i / MEMSYS_PAGE_SAMPLES],
                                 MEMSYS_PAGE_SAMPLES * sizeof *page);
        if (!page)
            break;
        const memsys_stored_sample *sample = &page[i % MEMSYS_PAGE_SAMPLES];
        add_record(from, &sample->allocation, sample->weight, false);
    }
    from->profile->is_sampled = true;
    if (count) {
        from->profile->method = from->store->method;
        from->profile->period = from->store->period;
    }
}

static void read_block(const memsys_stored_block *block, void *context)
{
    reader *from = context;
    size_t sample = block->sample;
    if (!from->source->samples && block->mark && block->mark >= from->source->mark &&
        (block->allocation.kind || !from->source->skips_young))
        add_record(from, &block->allocation, 1, true);
    if (from->source->samples && sample &&
        sample <= from->profile->records.count - from->first_record)
        from->profile->records.items[from->first_record + sample - 1].live = true;
}

void memsys_snapshot_each_block(const memsys_snapshot_source *source, memsys_block_visitor *visit,
                                void *context)
{
    const memsys_store *store = source->store;
    /* In a damaged store, lists may share slabs or run in a circle. A sound one runs downwards. */
    size_t slabs_left = source->store_size / sizeof(memsys_slab);
    for (size_t shard = 0; shard <= MEMSYS_SHARDS && source->store_size >= sizeof *store; shard++) {
        if (source->lock && shard < MEMSYS_SHARDS)
            source->lock(shard);
        const memsys_slab *slab;
        for (memsys_store_ref ref = store->slabs[shard];
             slabs_left && (slab = memsys_snapshot_item(source, ref, sizeof *slab)); slabs_left--) {
            ref = slab->next < ref ? slab->next : 0;
            /* The processor cannot guess where the list goes on. */
            const memsys_slab *next =
                (const void *)((const char *)store + (size_t)ref * MEMSYS_STORE_UNIT);
            __builtin_prefetch(next);
            for (size_t i = 0; i < MEMSYS_SLAB_BLOCKS; i++) {
                __builtin_prefetch(&next->blocks[i]);
                if (slab->blocks[i].allocation.address)
                    visit(&slab->blocks[i], context);
            }
        }
        if (source->unlock && shard < MEMSYS_SHARDS)
            source->unlock(shard);
    }
}

memsys_module memsys_snapshot_module(memsys_profile *profile, const memsys_snapshot_source *source,
                                     memsys_store_ref ref)
{
    const memsys_stored_module *stored = memsys_snapshot_item(source, ref, sizeof *stored);
    char path[PATH_MAX] = "";
    char build_id[2 * MEMSYS_MAX_BUILD_ID + 1] = "";
    memsys_module module = {0};
    size_t path_size = stored ? stored->path_size : 0;
    if (path_size && path_size <= sizeof path &&
        memsys_snapshot_item(source, ref, sizeof *stored + path_size)) {
        module = (memsys_module){.start = stored->start,
                                 .end = stored->end,
                                 .bias = stored->bias,
                                 .file_offset = stored->file_offset,
                                 .is_closed = stored->is_closed};
        memcpy(path, stored->path, path_size - 1);
        for (size_t i = 0; i < stored->build_id_size && i < MEMSYS_MAX_BUILD_ID; i++)
            snprintf(build_id + 2 * i, 3, "%02x", stored->build_id[i]);
    }
    module.path = memsys_dictionary_text(&profile->texts, path);
    module.build_id = memsys_dictionary_text(&profile->texts, build_id);
    return module;
}

static void read_modules(reader *from)
{
    size_t count = __atomic_load_n(&from->store->module_count, __ATOMIC_ACQUIRE);
    for (size_t i = 0; i < count && i < MEMSYS_MAX_MODULES; i++) {
        memsys_module module =
            memsys_snapshot_module(from->profile, from->source, from->store->modules[i]);
        memsys_list_push(&from->profile->modules, &module);
    }
}

/* Its texts are "" if it cannot be read. */
static memsys_frame read_label(const reader *from, memsys_store_ref ref)
{
    const uint64_t *words;
    size_t size = memsys_snapshot_returns(from->source, ref, &words) * sizeof *words;
    memsys_label label = {0};
    if (size)
        memcpy(&label, words, size);
    memsys_dictionary *texts = &from->profile->texts;
    return (memsys_frame){.function = memsys_dictionary_text(texts, label.texts),
                          .file = memsys_dictionary_text(texts, strchr(label.texts, '\0') + 1),
                          .module = memsys_dictionary_text(texts, ""),
                          .line = label.line,
                          .guest = true};
}

static memsys_call find_guest_call(reader *from, memsys_store_ref ref)
{
    size_t index =
        from->first_guest_frame + memsys_dictionary_number(&from->labels, &ref, sizeof ref);
    if (index == from->profile->guest_frames.count)
        memsys_list_push(&from->profile->guest_frames, (memsys_frame[]){read_label(from, ref)});
    return (memsys_call){index, MEMSYS_GUEST_MODULE};
}

static memsys_call find_call(reader *from, uint64_t stored_return)
{
    size_t number = memsys_return_module(stored_return);
    if (number == MEMSYS_GUEST_FRAME)
        return find_guest_call(from, (memsys_store_ref)stored_return);
    bool is_known = number && number <= from->profile->modules.count - from->first_module;
    return (memsys_call){memsys_return_address(stored_return) - 1,
                         is_known ? from->first_module + number - 1 : MEMSYS_NO_MODULE};
}

size_t memsys_snapshot_returns(const memsys_snapshot_source *source, memsys_store_ref ref,
                               const uint64_t **returns)
{
    const memsys_stored_stack *stored = memsys_snapshot_item(source, ref, sizeof *stored);
    *returns = stored ? stored->returns : NULL;
    size_t depth = stored ? stored->depth : 0;
    bool is_whole = depth <= MEMSYS_STACK_DEPTH &&
                    memsys_snapshot_item(source, ref, sizeof *stored + depth * sizeof **returns);
    return is_whole ? depth : 0;
}

static void read_stack(reader *from, memsys_store_ref ref)
{
    memsys_stack stack = {.first_call = from->profile->calls.count,
                          .source = (uint32_t)from->profile->link_ends.count};
    const uint64_t *returns;
    size_t depth = memsys_snapshot_returns(from->source, ref, &returns);
    for (size_t i = 0; i < depth; i++) {
        memsys_call call = find_call(from, returns[i]);
        stack.call_count += memsys_list_push(&from->profile->calls, &call);
    }
    memsys_list_push(&from->profile->stacks, &stack);
}

static bool read_stacks_and_tags(reader *from)
{
    memsys_profile *profile = from->profile;
    size_t first_stack = profile->stacks.count;
    memsys_dictionary refs = {0};
    const char *unknown = memsys_dictionary_text(&profile->texts, "unknown");
    memsys_store_ref ref = 0;
    for (size_t i = 0; i < from->tags.count; i++) { /* each new record has a tag */
        memsys_record *record = &profile->records.items[from->first_record + i];
        bool repeats = i > 0 && record->stack == ref;
        ref = record->stack;
        record->stack =
            repeats ? record[-1].stack
                    : (uint32_t)first_stack + memsys_dictionary_number(&refs, &ref, sizeof ref);
        if (record->stack == profile->stacks.count)
            read_stack(from, ref);
        uint32_t tag = from->tags.items[i];
        record->tag = tag ? read_label(from, tag).function : unknown;
    }
    bool complete = !refs.failed && !from->labels.failed && !profile->guest_frames.failed;
    memsys_dictionary_free(&from->labels);
    memsys_dictionary_free(&refs);
    return complete;
}

static bool read_links(const reader *from)
{
    memsys_profile *profile = from->profile;
    size_t count = from->source->is_scanned ? from->store->link_count : 0;
    const memsys_link *links =
        memsys_snapshot_item(from->source, from->store->links, count * sizeof *links);
    return (!links || memsys_list_append(&profile->links, links, count)) &&
           memsys_list_push(&profile->link_ends, &profile->links.count);
}

memsys_profile *memsys_snapshot_create(void)
{
    return memsys_pages_map(sizeof(memsys_profile));
}

static reader begin_reading(memsys_profile *profile, const memsys_snapshot_source *source)
{
    return (reader){.source = source,
                    .store = source->store,
                    .profile = profile,
                    .first_record = profile->records.count,
                    .first_module = profile->modules.count,
                    .first_guest_frame = profile->guest_frames.count};
}

/* Reads what the new records refer to. */
static bool finish_reading(reader *from)
{
    memsys_profile *profile = from->profile;
    read_modules(from);
    bool complete = !from->tags.failed && !profile->records.failed && read_stacks_and_tags(from) &&
                    read_links(from);
    memsys_list_free(&from->tags);
    return complete && !profile->stacks.failed && !profile->calls.failed &&
           !profile->modules.failed && !profile->texts.failed;
}

bool memsys_snapshot_add(memsys_profile *profile, const memsys_snapshot_source *source)
{
    if (source->store_size < sizeof(memsys_store))
        return true;
    reader from = begin_reading(profile, source);
    if (source->samples)
        read_samples(&from);
    memsys_snapshot_each_block(source, read_block, &from);
    bool complete = finish_reading(&from);
    profile->totals.dropped += __atomic_load_n(source->samples ? &from.store->dropped_samples
                                                               : &from.store->dropped_blocks,
                                               __ATOMIC_RELAXED);
    memsys_snapshot_sum(profile);
    return complete;
}

bool memsys_snapshot_add_stacks(memsys_profile *profile, const memsys_snapshot_source *source,
                                const memsys_store_ref *stacks, size_t count)
{
    reader from = begin_reading(profile, source);
    for (size_t i = 0; i < count; i++)
        add_record(&from, &(memsys_allocation){.stack = stacks[i]}, 1, true);
    return finish_reading(&from);
}

void memsys_snapshot_sum(memsys_profile *profile)
{
    double blocks[2] = {0};
    double bytes[2] = {0};
    uint64_t kind_blocks[MEMSYS_KIND_REACHABLE + 1] = {0};
    uint64_t kind_bytes[MEMSYS_KIND_REACHABLE + 1] = {0};
    for (size_t i = 0; i < profile->records.count; i++) {
        const memsys_record *record = &profile->records.items[i];
        blocks[record->live] += record->weight;
        bytes[record->live] += record->weight * (double)record->size;
        kind_blocks[record->kind]++;
        kind_bytes[record->kind] += record->size;
    }
    profile->totals.lost_blocks = kind_blocks[MEMSYS_KIND_LOST];
    profile->totals.lost_bytes = kind_bytes[MEMSYS_KIND_LOST];
    profile->totals.indirect_blocks = kind_blocks[MEMSYS_KIND_INDIRECT];
    profile->totals.indirect_bytes = kind_bytes[MEMSYS_KIND_INDIRECT];
    profile->totals.reachable_blocks = kind_blocks[MEMSYS_KIND_REACHABLE];
    profile->totals.reachable_bytes = kind_bytes[MEMSYS_KIND_REACHABLE];
    profile->totals.records = profile->records.count;
    profile->totals.allocated_blocks = memsys_whole(blocks[false] + blocks[true]);
    profile->totals.allocated_bytes = memsys_whole(bytes[false] + bytes[true]);
    profile->totals.live_blocks = memsys_whole(blocks[true]);
    profile->totals.live_bytes = memsys_whole(bytes[true]);
}

memsys_status memsys_snapshot_no_memory(void)
{
    return memsys_fail(MEMSYS_NO_MEMORY, "no memory for the report; free some, or record less");
}

const memsys_totals *memsys_profile_totals(const memsys_profile *profile)
{
    return profile ? &profile->totals : NULL;
}

const memsys_record *memsys_profile_record(const memsys_profile *profile, size_t index)
{
    return profile && index < profile->records.count ? &profile->records.items[index] : NULL;
}

void memsys_profile_free(memsys_profile *profile)
{
    if (!profile)
        return;
    memsys_list_free(&profile->records);
    memsys_list_free(&profile->record_counts);
    memsys_list_free(&profile->stacks);
    memsys_list_free(&profile->calls);
    memsys_list_free(&profile->modules);
    memsys_list_free(&profile->guest_frames);
    memsys_list_free(&profile->links);
    memsys_list_free(&profile->link_ends);
    memsys_list_free(&profile->suppressions);
    memsys_list_free(&profile->frames);
    memsys_list_free(&profile->stack_frames);
    memsys_dictionary_free(&profile->texts);
    memsys_pages_unmap(profile, sizeof *profile);
}
