#include "benchmark/rows/write.h"

#include "base/text.h"

#include <inttypes.h>

void results_write_timelines(FILE *stream, row_list rows)
{
    fputs("workload,params,allocator,mode,threads,time_us,rss_bytes,live_bytes\n", stream);
    for (const row *sample = rows.items; sample < rows.items + rows.count; sample++) {
        if (!text_equal(sample->pass, "timeline"))
            continue;
        const char *const names[] = {sample->workload, sample->params, sample->allocator,
                                     sample->mode};
        text_list points = *sample->timeline ? text_split(sample->timeline, ' ') : (text_list){0};
        for (size_t p = 0; p < points.count; p++) {
            for (size_t i = 0; i < LENGTH(names); i++) {
                results_write_csv_text(stream, names[i]);
                fputc(',', stream);
            }
            fprintf(stream, "%" PRId64 ",%s\n", sample->threads,
                    text_join(text_split(points.items[p], '/'), ","));
        }
    }
}
