/* Every counter under its name. Names are made in one place, so the list, a read by name and a dump
 * cannot disagree. No lock is held while a visitor runs. */
#include "memsys/stats/listing.h"

#include "memsys/blocks.h"
#include "memsys/core/hooks.h"
#include "memsys/core/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NAME_ROOM = MEMSYS_MAX_NAME + 32 };

typedef struct walk {
    memsys_listing_visitor *visit;
    void *context;
    const char *only; /* if set, groups that cannot hold this name are not gathered */
} walk;

static bool wants(const walk *listing, const char *prefix)
{
    return !listing->only || strncmp(listing->only, prefix, strlen(prefix)) == 0;
}

static void emit(const walk *listing, memsys_listed counter, const char *prefix, const char *field,
                 int64_t value)
{
    snprintf(counter.name, sizeof counter.name, "%s%s", prefix, field);
    counter.field = field;
    counter.value = value;
    listing->visit(&counter, listing->context);
}

#define DERIVED_FIELDS(X)                                                                          \
    X(live_bytes)                                                                                  \
    X(peak_live_bytes)                                                                             \
    X(bytes_are_relative) X(allocs_up_to_512) X(allocs_up_to_4096) X(allocs_larger)
#define X(field) emit(listing, group, prefix, #field, (int64_t)stats.field);

static void walk_own(const walk *listing, bool on)
{
    const char *prefix = "memsys.";
    if (!wants(listing, prefix))
        return;
    memsys_stats stats;
    memsys_lock();
    memsys_stats_snapshot(&stats);
    memsys_unlock();
    memsys_listed group = {.owner = MEMSYS_OF_PROCESS, .current = true};
    emit(listing, group, prefix, "live_blocks", memsys_live_blocks());
    emit(listing, group, prefix, "live_refs", memsys_live_refs());
    group.current = on;
    MEMSYS_COUNTERS(X)
    DERIVED_FIELDS(X)
    emit(listing, group, prefix, "peak_error_per_thread", MEMSYS_PEAK_ERROR_BYTES);
    group.owner = MEMSYS_OF_SIZES;
    for (unsigned bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++) {
        char name[NAME_ROOM];
        snprintf(name, sizeof name, "memsys.sizes.up_to_%" PRIu64, UINT64_C(1) << bucket);
        emit(listing, group, name, "", (int64_t)stats.sizes[bucket]);
    }
}

static void walk_tag(const walk *listing, memsys_tag tag, bool on)
{
    memsys_listed group = {.owner = MEMSYS_OF_TAG};
    char prefix[NAME_ROOM];
    memsys_tag_stats stats;
    if (!wants(listing, "tag.") || !memsys_tag_snapshot(tag, &group.registered, &stats))
        return;
    snprintf(prefix, sizeof prefix, "tag.%s.", group.registered.text);
    group.current = on || group.registered.always;
    X(live_blocks)
    X(live_bytes)
    X(peak_live_bytes)
    MEMSYS_TAG_COUNTERS(X)
}

#undef X

static void walk_counter(const walk *listing, memsys_counter counter, const memsys_name *name,
                         bool on)
{
    memsys_listed group = {.owner = MEMSYS_OF_PROGRAM, .current = on || name->always};
    memcpy(&group.registered, name, offsetof(memsys_name, uses));
    int64_t value;
    int64_t calls;
    memsys_counter_snapshot(counter, &value, &calls);
    emit(listing, group, name->text, "", value);
    if (name->kind == MEMSYS_TIMER)
        emit(listing, group, name->text, ".calls", calls);
}

static void walk_all(const walk *listing)
{
    bool on = memsys_stats_enabled();
    walk_own(listing, on);
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++)
        walk_tag(listing, tag, on);
    const memsys_name *name;
    for (memsys_counter counter = 1; (name = memsys_names_get(&memsys_counter_names, counter));
         counter++)
        if (wants(listing, name->text))
            walk_counter(listing, counter, name, on);
}

void memsys_listing_walk(memsys_listing_visitor *visit, void *context)
{
    walk_all(&(walk){visit, context, NULL});
}

typedef struct search {
    const char *name;
    int64_t *value;
    memsys_status status;
} search;

static void match(const memsys_listed *counter, void *context)
{
    search *wanted = context;
    if (strcmp(counter->name, wanted->name) != 0)
        return;
    wanted->status = counter->current ? MEMSYS_OK : MEMSYS_STATS_OFF;
    if (counter->current)
        *wanted->value = counter->value;
}

memsys_status memsys_counter_value(const char *name, int64_t *value)
{
    if (!name || !value)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_counter_value needs a name and a place for the value");
    search wanted = {name, value, MEMSYS_NOT_FOUND};
    walk_all(&(walk){match, &wanted, name});
    if (wanted.status == MEMSYS_NOT_FOUND)
        return memsys_fail(MEMSYS_NOT_FOUND,
                           "there is no counter '%s'; memsys_counter_each lists the names", name);
    return wanted.status;
}

typedef struct callback {
    memsys_counter_visitor *visit;
    void *context;
} callback;

static void pass_on_if_current(const memsys_listed *counter, void *context)
{
    const callback *user = context;
    if (counter->current)
        user->visit(counter->name, counter->value, user->context);
}

memsys_status memsys_counter_each(memsys_counter_visitor *visit, void *context)
{
    if (!visit)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_counter_each needs a visitor");
    memsys_listing_walk(pass_on_if_current, &(callback){visit, context});
    return MEMSYS_OK;
}
