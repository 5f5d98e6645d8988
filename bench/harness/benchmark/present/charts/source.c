#include "benchmark/present/charts/source.h"

#include "base/quantity.h"
#include "benchmark/present/summary_format.h"

#include <inttypes.h>

size_t source_ink(source *from, const char *allocator)
{
    return intern_add_text(&from->allocators, allocator) % INK_SERIES;
}

const char *source_show_times(double ratio)
{
    return arena_format(fabs(ratio) < 1000 ? "%.3g\u00d7" : "%.0f\u00d7", ratio);
}

const char *source_tidy(const char *text)
{
    size_t end = strspn(text, "-0123456789."), kept = end;
    while (memchr(text, '.', kept) && (text[kept - 1] == '0' || text[kept - 1] == '.'))
        kept--;
    return kept == 1 && text[0] == '0' ? "0" : arena_format("%.*s%s", (int)kept, text, text + end);
}

const char *source_threads(const row *sample)
{
    return arena_format("%" PRId64 " thread%s", sample->threads, sample->threads == 1 ? "" : "s");
}

chart_line source_line(source *from, const cell *samples)
{
    return (chart_line){summary_cell_name(samples),
                        .ink = source_ink(from, samples->first->allocator)};
}

const char *source_tick_bytes(double bytes)
{
    return source_tidy(show_bytes(bytes));
}

const char *source_tick_duration(double nanoseconds)
{
    return source_tidy(show_duration(nanoseconds));
}
