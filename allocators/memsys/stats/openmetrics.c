/* The dump as OpenMetrics text that is valid in Prometheus's older text format too. The two name a
 * counter's family differently, so totals are left without a type. */
#include "base/list.h"
#include "memsys/stats/listing.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Buckets above 1 TiB are in +Inf alone. */
enum { SHOWN_BUCKETS = 41 };

typedef MEMSYS_LIST(memsys_listed) counters;

typedef struct family {
    const char *name; /* without memsys_; one that does not end in _total is a gauge */
    memsys_owner owner;
    memsys_counter_kind kind;
    const char *field, *help;
} family;

#define TOTAL(field, help)                                                                         \
    {                                                                                              \
#field "_total", MEMSYS_OF_PROCESS, 0, #field, help                                        \
    }
#define GAUGE(field, help)                                                                         \
    {                                                                                              \
#field, MEMSYS_OF_PROCESS, 0, #field, help                                                 \
    }
#define TAG(field, suffix, help)                                                                   \
    {                                                                                              \
        "tag_" #field suffix, MEMSYS_OF_TAG, 0, #field, help                                       \
    }

/* The three size classes are buckets of the histogram. */
static const family families[] = {
    GAUGE(live_blocks, "Blocks allocated and not yet freed"),
    GAUGE(live_refs, "Reference-counted blocks that are live"),
    GAUGE(live_bytes, "Bytes allocated less bytes freed"),
    GAUGE(peak_live_bytes, "The highest live bytes"),
    GAUGE(peak_error_per_thread, "The most bytes by which each thread can put the peak off"),
    GAUGE(bytes_are_relative, "1 if live bytes leave out blocks from before the counting"),
    TOTAL(allocs, "Allocations"),
    TOTAL(frees, "Frees"),
    TOTAL(reallocs, "Blocks resized"),
    TOTAL(failed, "Allocations that failed"),
    TOTAL(bytes_allocated, "Bytes allocated, with the growth of resized blocks"),
    TOTAL(bytes_freed, "Bytes freed, with the shrinkage of resized blocks"),
    TOTAL(refs_created, "Reference-counted blocks created"),
    TOTAL(refs_destroyed, "Reference-counted blocks destroyed"),
    TOTAL(acquires, "References acquired"),
    TOTAL(releases, "References released"),
    TOTAL(objects, "Reference-counted blocks created, and objects noted"),
    TAG(live_blocks, "", "Blocks of the tag that are live"),
    TAG(live_bytes, "", "Bytes of the tag that are live"),
    TAG(peak_live_bytes, "", "The highest live bytes of the tag"),
    TAG(allocs, "_total", "Allocations with the tag"),
    TAG(frees, "_total", "Frees with the tag"),
    TAG(bytes_allocated, "_total", "Bytes allocated with the tag"),
    TAG(bytes_freed, "_total", "Bytes freed with the tag"),
    {"named_value", MEMSYS_OF_PROGRAM, MEMSYS_SUM, "", "A sum of the program's"},
    {"named_high_water", MEMSYS_OF_PROGRAM, MEMSYS_HIGH_WATER, "",
     "A high-water mark of the program's"},
    {"named_seconds_total", MEMSYS_OF_PROGRAM, MEMSYS_TIMER, "", "A timer of the program's"},
    {"named_calls_total", MEMSYS_OF_PROGRAM, MEMSYS_TIMER, ".calls", "Timings of that timer"}};

static void collect(const memsys_listed *counter, void *list)
{
    memsys_list_push((counters *)list, counter);
}

static void write_sample(FILE *file, const family *of, const memsys_listed *counter)
{
    fprintf(file, "memsys_%s", of->name);
    if (of->owner != MEMSYS_OF_PROCESS) {
        fputs(of->owner == MEMSYS_OF_TAG ? "{tag=" : "{name=", file);
        memsys_write_quoted(file, counter->registered.text);
        fputc('}', file);
    }
    fprintf(file, " %" PRId64 "%s\n", counter->value,
            of->kind == MEMSYS_TIMER && !*of->field ? "e-9" : "");
}

static void write_family(FILE *file, const family *of, const counters *all)
{
    bool has_heading = false;
    for (size_t i = 0; i < all->count; i++) {
        const memsys_listed *counter = &all->items[i];
        if (counter->owner != of->owner || counter->registered.kind != of->kind ||
            strcmp(counter->field, of->field) != 0 || !memsys_listed_is_measured(counter))
            continue;
        if (!has_heading && !strstr(of->name, "_total"))
            fprintf(file, "# TYPE memsys_%s gauge\n", of->name);
        if (!has_heading)
            fprintf(file, "# HELP memsys_%s %s.\n", of->name, of->help);
        has_heading = true;
        write_sample(file, of, counter);
    }
}

/* It has no sum, since the bytes allocated hold the growth of resized blocks too; and OpenMetrics
 * allows a count only beside a sum. */
static void write_sizes(FILE *file, const counters *all)
{
    int64_t up_to[MEMSYS_SIZE_BUCKETS];
    int64_t sum = 0;
    size_t buckets = 0;
    bool is_measured = false;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].owner == MEMSYS_OF_SIZES) {
            up_to[buckets++] = sum += all->items[i].value;
            is_measured |= memsys_listed_is_measured(&all->items[i]);
        }
    }
    if (!is_measured)
        return;
    fputs("# TYPE memsys_alloc_size_bytes histogram\n"
          "# HELP memsys_alloc_size_bytes Allocations by the size asked for.\n",
          file);
    for (size_t i = 0; i < SHOWN_BUCKETS && i < buckets; i++)
        fprintf(file, "memsys_alloc_size_bytes_bucket{le=\"%" PRIu64 ".0\"} %" PRId64 "\n",
                UINT64_C(1) << i, up_to[i]);
    fprintf(file, "memsys_alloc_size_bytes_bucket{le=\"+Inf\"} %" PRId64 "\n", sum);
}

bool memsys_openmetrics_write(FILE *file)
{
    counters all = {0};
    memsys_listing_walk(collect, &all);
    bool is_whole = !all.failed;
    if (is_whole) {
        fprintf(file,
                "# TYPE memsys_stats_on gauge\n# HELP memsys_stats_on 1 while stats are on.\n"
                "memsys_stats_on %d\n",
                memsys_stats_enabled());
        for (size_t i = 0; i < sizeof families / sizeof *families; i++)
            write_family(file, &families[i], &all);
        write_sizes(file, &all);
        fputs("# EOF\n", file);
    }
    memsys_list_free(&all);
    errno = is_whole ? errno : ENOMEM;
    return is_whole;
}
