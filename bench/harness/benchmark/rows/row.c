#include "benchmark/rows/row.h"

#include "base/text.h"
#include "subjects/cores.h"

#include <inttypes.h>
#include <math.h>

const row_column row_columns[] = {
#define X(type, name) {#name, COLUMN_##type, offsetof(row, name)},
    ROW_COLUMNS(X)
#undef X
};
const size_t row_column_count = LENGTH(row_columns);

#define EMPTY_INTEGER NOT_MEASURED
#define EMPTY_REAL NAN
#define EMPTY_TEXT ""

row row_empty(void)
{
#define X(type, name) .name = EMPTY_##type,
    return (row){ROW_COLUMNS(X)};
#undef X
}

double row_number(int64_t value)
{
    return value == NOT_MEASURED ? (double)NAN : (double)value;
}

bool row_is_ok(const row *sample)
{
    return text_equal(sample->status, "ok");
}

bool row_is_unjudged(const row *sample)
{
    return text_equal(sample->status, ROW_UNJUDGED);
}

/* The counters start at 0 and are read after the teardown. With no block left, they must agree. */
static bool disagree(const row *sample, int64_t allocated, int64_t freed)
{
    return sample->live_blocks == 0 && allocated != NOT_MEASURED && freed != NOT_MEASURED &&
           allocated != freed;
}

bool row_is_finding(const row *sample)
{
    return (!row_is_ok(sample) && !row_is_unjudged(sample)) ||
           text_equal(sample->swap_guard, "broken") || sample->failed > 0 ||
           disagree(sample, sample->allocs, sample->frees) ||
           disagree(sample, sample->bytes_allocated, sample->bytes_freed) ||
           (sample->live_blocks != NOT_MEASURED && sample->live_blocks != 0);
}

void rows_seal(row_list rows)
{
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i].run_rows = (int64_t)rows.count;
}

const char *row_describe_finding(const row *sample)
{
    text_list parts = {0};
    if (!row_is_ok(sample))
        text_list_add(&parts, *sample->detail
                                  ? arena_format("%s: %s", sample->status, sample->detail)
                                  : sample->status);
    if (sample->live_blocks != NOT_MEASURED && sample->live_blocks != 0 &&
        !(text_equal(sample->status, "leak") && *sample->detail))
        text_list_format(&parts, "%" PRId64 " live blocks", sample->live_blocks);
    if (disagree(sample, sample->allocs, sample->frees))
        text_list_format(&parts, "%" PRId64 " allocs but %" PRId64 " frees", sample->allocs,
                         sample->frees);
    if (disagree(sample, sample->bytes_allocated, sample->bytes_freed))
        text_list_format(&parts, "%" PRId64 " bytes allocated but %" PRId64 " freed",
                         sample->bytes_allocated, sample->bytes_freed);
    if (sample->failed > 0 && row_is_ok(sample))
        text_list_format(&parts, "%" PRId64 " allocations failed", sample->failed);
    if (text_equal(sample->swap_guard, "broken"))
        text_list_add(&parts, "the swap guard is broken");
    return arena_format("%s%s", text_join(parts, "; "), *sample->inject ? " (injected)" : "");
}

const char *row_placement(const row *sample)
{
    return *sample->placement ? sample->placement : placement_names[PLACEMENT_PACK];
}

const char *row_unusual_placement(const row *sample)
{
    return text_equal(row_placement(sample), placement_names[PLACEMENT_PACK])
               ? NULL
               : arena_format("placement=%s", sample->placement);
}

const char *row_subject(const row *sample)
{
    return arena_format("%s/%s", sample->allocator, sample->mode);
}

const char *row_case_name(const row *sample, const char *title)
{
    bool timing = text_equal(sample->pass, "throughput");
    return arena_format("%s x%" PRId64 "%s", title, sample->threads,
                        timing ? "" : arena_format(" (%s)", sample->pass));
}

const char *const row_references[] = {"system", "own-jemalloc", "own-mimalloc", "own-tcmalloc",
                                      NULL};

bool row_is_reference(const row *sample)
{
    const char *const *label = row_references;
    while (*label && !text_equal(sample->allocator, *label))
        label++;
    return *label && (label == row_references || row_is_program(sample)) &&
           text_equal(sample->mode, "direct");
}

bool row_is_counted(const row *sample)
{
    return text_equal(sample->pass, ROW_COUNTED);
}

bool row_is_search(const row *sample)
{
    return text_equal(sample->pass, ROW_SEARCH);
}

bool row_wants_least_memory(const row *sample)
{
    return text_equal(sample->goal, "memory");
}

bool row_is_program(const row *sample)
{
    return text_equal(sample->workload, "program") || text_after(sample->workload, ROW_IN_SUITE);
}
