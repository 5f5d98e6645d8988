#include "benchmark/analysis/warnings.h"

#include "base/text.h"
#include "benchmark/analysis/slices.h"

/* Interrupts alone take tens of microseconds from any sample. */
enum { LEAST_LOST_NS = 200000 };
enum { WIDEST_PERCENT = 10 };

bool warnings_lost_cpu(const row *sample)
{
    double percent = sample->slices > 1 ? WARNINGS_LOST_PERCENT_IN_SLICES : WARNINGS_LOST_PERCENT;
    return sample->lost_cpu_ns > LEAST_LOST_NS && sample->wall_ns > 0 &&
           (double)sample->lost_cpu_ns * 100 / percent > (double)sample->wall_ns;
}

bool warnings_works_in_background(const row *sample)
{
    return sample->background_cpu_ns > 0 &&
           sample->background_cpu_ns > sample->wall_ns / WARNINGS_BACKGROUND_PART;
}

void warnings_add(row *sample, const char *warning)
{
    sample->warnings =
        *sample->warnings ? arena_format("%s %s", sample->warnings, warning) : warning;
}

static void warn_if(bool applies, row *sample, const char *warning)
{
    if (applies)
        warnings_add(sample, warning);
}

/* Rounds that differ widely do no harm once there are enough of them to narrow the interval. */
bool warnings_is_noisy(const cell_group *group, const cell *samples)
{
    const cell *reference = cells_reference(group);
    if (!reference)
        return false;
    time_ratio found = slices_compare(samples, reference);
    estimate ratio = statistics_ratio_interval(found.logarithm);
    return found.spread * 100 > WARNINGS_NOISE_PERCENT &&
           (ratio.high / ratio.centre - 1) * 100 > WIDEST_PERCENT;
}

static void annotate_cell(row_list rows, const cell_group *group, const cell *samples)
{
    bool is_timing = text_equal(group->first->pass, "throughput");
    bool few = is_timing && samples->count < WARNINGS_FEWEST_ROUNDS;
    bool noisy = is_timing && !few && warnings_is_noisy(group, samples);
    for (size_t i = 0; i < samples->count; i++) {
        row *sample = rows.items + (samples->rows[i] - rows.items);
        warn_if(few, sample, WARNING_FEW_ROUNDS);
        warn_if(noisy, sample, WARNING_NOISY);
        warn_if(sample->threads > sample->cpu_count, sample, WARNING_OVERSUBSCRIBED);
        warn_if(sample->core_count > 0 && sample->core_count < sample->cpu_count &&
                    sample->threads > sample->core_count,
                sample, WARNING_SHARED_CORES);
        warn_if(warnings_works_in_background(sample), sample, WARNING_BACKGROUND);
        warn_if(warnings_lost_cpu(sample), sample, WARNING_LOST_CPU);
    }
}

void warnings_annotate(row_list rows)
{
    cell_set cells = cells_group(rows);
    for (const cell_group *group = cells.groups; group < cells.groups + cells.count; group++)
        for (size_t i = 0; i < group->count; i++)
            annotate_cell(rows, group, &group->cells[i]);
}

bool warnings_has(const row *sample, const char *warning)
{
    return strstr(sample->warnings, warning);
}
