/* What moved along with a cell that got worse, of the things that the kernel counts. */
#include "benchmark/analysis/judging.h"

#include "base/quantity.h"

#include <math.h>

/* To be named, a figure changes by this factor and by its `least`, and by more than noise. */
static const double LEAST_FACTOR = 1.25;
static const double CHANCE = 0.01;

static const struct figure {
    const char *name;
    size_t field;
    figure_unit unit;
    double least;
} figures[] = {
    {"page faults", ROW_FIELD(minor_faults), UNIT_COUNT, 32},
    {"major faults", ROW_FIELD(major_faults), UNIT_COUNT, 2},
    {"system time", ROW_FIELD(system_ns), UNIT_NS, 500e3},
    {"mmap calls", ROW_FIELD(mmap_calls), UNIT_COUNT, 2},
    {"munmap calls", ROW_FIELD(munmap_calls), UNIT_COUNT, 2},
    {"madvise calls", ROW_FIELD(madvise_calls), UNIT_COUNT, 2},
    {"context switches", ROW_FIELD(context_switches), UNIT_COUNT, 16},
    {"huge pages", ROW_FIELD(huge_page_bytes), UNIT_BYTES, 1 << 20},
};

static const char *amount_of(const struct figure *which, double value)
{
    return which->unit == UNIT_NS      ? show_duration(value)
           : which->unit == UNIT_BYTES ? show_bytes(value)
                                       : show_count(llround(value));
}

/* NULL if it did not move. Only huge pages can do harm by falling too. */
static const char *describe(const struct figure *which, measurement then, measurement now)
{
    bool fell = which->unit == UNIT_BYTES && now.centre < then.centre;
    measurement less = fell ? now : then, more = fell ? then : now;
    measurement rise = statistics_difference(more, less);
    /* Calls are counted in one sample, and have no error to go by. */
    if (!(rise.centre >= which->least && more.centre >= LEAST_FACTOR * less.centre) ||
        (rise.count > 1 && statistics_p_above(rise, 0) > CHANCE))
        return NULL;
    double factor = now.centre / then.centre;
    if (which->unit == UNIT_BYTES)
        return arena_format("%s %s in %s", show_bytes(rise.centre), fell ? "less" : "more",
                            which->name);
    if (then.centre >= which->least && factor >= 2)
        return arena_format("%.*f times the %s", factor < 10, factor, which->name);
    return arena_format("%s more %s", amount_of(which, rise.centre), which->name);
}

/* The scheduler interrupts a thread the more often the longer it runs, so context switches are a
 * cause only if they outgrew the CPU time. */
static bool grew_with_time(const judgement *item, size_t field)
{
    double longer = cells_measure(item->after, ROW_FIELD(cpu_ns)).centre /
                    cells_measure(item->before, ROW_FIELD(cpu_ns)).centre;
    return field == ROW_FIELD(context_switches) &&
           cells_measure(item->after, field).centre <
               LEAST_FACTOR * longer * cells_measure(item->before, field).centre;
}

void judging_find_causes(judgement *item)
{
    for (size_t i = 0; i < LENGTH(figures); i++) {
        const char *moved = describe(&figures[i], cells_measure(item->before, figures[i].field),
                                     cells_measure(item->after, figures[i].field));
        if (moved && !grew_with_time(item, figures[i].field))
            text_list_add(&item->causes, moved);
    }
}
