#include "analysis/trust.h"

#include "analysis/statistics.h"
#include "base/text.h"

/* Interrupts alone take tens of microseconds from any sample. */
enum { LEAST_LOST_NS = 200000 };

bool trust_lost_cpu(const row *sample)
{
    return sample->lost_cpu_ns > LEAST_LOST_NS && sample->wall_ns > 0 &&
           sample->lost_cpu_ns * 100 / TRUST_LOST_PERCENT > sample->wall_ns;
}

static void warn_if(bool applies, row *sample, const char *warning)
{
    if (applies)
        sample->warnings =
            *sample->warnings ? arena_format("%s %s", sample->warnings, warning) : warning;
}

static void annotate_cell(row_list rows, const cell_group *group, const cell *samples)
{
    const cell *reference = cells_find(group, "system", "direct");
    bool is_timing = text_equal(group->first->pass, "throughput");
    bool few = is_timing && samples->count < TRUST_FEWEST_ROUNDS;
    series ratios = reference ? cells_ratios(samples, reference, ROW_FIELD(wall_ns)) : (series){0};
    bool noisy = is_timing && !few &&
                 statistics_spread(ratios.values, ratios.count) * 100 > TRUST_NOISE_PERCENT;
    for (size_t i = 0; i < samples->count; i++) {
        row *sample = rows.items + (samples->rows[i] - rows.items);
        warn_if(few, sample, WARNING_FEW_ROUNDS);
        warn_if(noisy, sample, WARNING_NOISY);
        warn_if(sample->threads > sample->cpu_count, sample, WARNING_OVERSUBSCRIBED);
        warn_if(trust_lost_cpu(sample), sample, WARNING_LOST_CPU);
    }
}

void trust_annotate(row_list rows)
{
    cell_set cells = cells_group(rows);
    for (const cell_group *group = cells.groups; group < cells.groups + cells.count; group++)
        for (size_t i = 0; i < group->count; i++)
            annotate_cell(rows, group, &group->cells[i]);
}

bool trust_has_warning(const row *sample, const char *warning)
{
    return strstr(sample->warnings, warning);
}
