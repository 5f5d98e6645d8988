#include "benchmark/present/benchfmt.h"

#include "base/text.h"
#include "benchmark/rows/metrics.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* As in a URL, so that two names never become one. A space would end the name, a slash would start
 * another part of it, and github-action-benchmark drops a line with most other signs. */
static const char *escaped(const char *text)
{
    char *whole = arena_alloc(strlen(text) + 1, 3), *end = whole;
    for (; *text; text++)
        end += snprintf(end, 4, strchr(TEXT_VARIABLE_LETTERS "-.,:=+", *text) ? "%c" : "%%%02X",
                        (unsigned char)*text);
    return whole;
}

/* It does not depend on what else was measured, for the tools follow a name from run to run. The
 * threads are not Go's suffix -N, which github-action-benchmark cuts off. */
static const char *name_of(const row *sample)
{
    text_list parts = {0};
    char *workload = arena_format("%s", escaped(sample->workload));
    *workload = (char)toupper((unsigned char)*workload);
    const char *joint = isalnum((unsigned char)*workload) ? "" : "_";
    text_list_format(&parts, "Benchmark%s%s", joint, workload);
    text_list words = *sample->params ? text_split(sample->params, ':') : (text_list){0};
    if (row_is_program(sample))
        text_list_format(&parts, "command=%s", escaped(sample->params));
    for (size_t i = 0; !row_is_program(sample) && i < words.count; i++)
        text_list_add(&parts, escaped(words.items[i]));
    if (sample->workload_version > 1)
        text_list_format(&parts, "version=%" PRId64, sample->workload_version);
    if (!isnan(sample->scale) && sample->scale != 1)
        text_list_format(&parts, "scale=%.15g", sample->scale);
    if (!text_equal(sample->timer, "internal"))
        text_list_format(&parts, "timer=%s", escaped(sample->timer));
    if (sample->verify > 0)
        text_list_add(&parts, "verify=1");
    if (row_unusual_placement(sample))
        text_list_add(&parts, escaped(row_unusual_placement(sample)));
    return arena_format("%s/allocator=%s/mode=%s/threads=%" PRId64, text_join(parts, "/"),
                        escaped(sample->allocator), escaped(sample->mode), sample->threads);
}

/* As in Go, it is the wall time over the operations of all threads. */
static double ns_per_op(const row *sample)
{
    return row_number(sample->wall_ns) / row_number(sample->ops);
}

static int by_time(const void *left, const void *right)
{
    double a = ns_per_op(*(const row *const *)left), b = ns_per_op(*(const row *const *)right);
    return ORDER(a, b);
}

/* Bencher reads no exponent. */
static void write_figure(FILE *stream, double value, const char *unit)
{
    if (isfinite(value))
        fprintf(stream, "\t%.*f %s", value == floor(value) ? 0 : 4, value, unit);
}

static void write_sample(FILE *stream, const char *name, const row *sample)
{
    double ops = row_number(sample->ops);
    fprintf(stream, "%s\t%" PRId64, name, sample->ops);
    write_figure(stream, ns_per_op(sample), "ns/op");
    write_figure(stream, row_number(sample->instructions) / ops, "instructions/op");
    write_figure(stream, row_number(sample->system_calls), "system-calls");
    write_figure(stream, row_number(sample->bytes_allocated) / ops, "B/op");
    write_figure(stream, row_number(sample->allocs) / ops, "allocs/op");
    write_figure(stream, row_number(sample->peak_rss_bytes), "peak-RSS-bytes");
    metric_list metrics = {0};
    metrics_parse(sample->metrics, &metrics);
    for (const metric *each = metrics.items; each < metrics.items + metrics.count; each++)
        write_figure(stream, each->value,
                     arena_format("%s%s%s", each->name, *each->unit ? "-" : "", each->unit));
    fputc('\n', stream);
}

/* benchstat takes every line of a name. Bencher keeps the last, and github-action-benchmark
 * compares with the first, so the two middle samples stand there. */
static size_t write_cell(FILE *stream, const cell *samples)
{
    const row **sound = arena_alloc(samples->count, sizeof *sound);
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (row_is_ok(samples->rows[i]) && !row_is_finding(samples->rows[i]))
            sound[count++] = samples->rows[i];
    qsort(sound, count, sizeof *sound, by_time);
    const char *name = name_of(samples->first);
    for (size_t i = 0; i < count; i++)
        write_sample(stream, name, sound[(i + count / 2) % count]);
    return count;
}

/* NULL unless all the rows name the same one. */
static const char *common_cpu(row_list rows)
{
    for (size_t i = 0; i < rows.count; i++)
        if (!*rows.items[i].cpu_model ||
            !text_equal(rows.items[i].cpu_model, rows.items->cpu_model))
            return NULL;
    return rows.count ? rows.items->cpu_model : NULL;
}

size_t benchfmt_write(FILE *stream, const cell_set *cells)
{
    /* The commit is left out: benchstat does not compare files whose keys differ. */
    fputs("pkg: memsys\n", stream);
    const char *cpu = common_cpu(cells->rows);
    if (cpu)
        fprintf(stream, "cpu: %s\n", text_printable(cpu));
    size_t lines = 0;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        for (size_t i = 0;
             (cells_is_timing(group) || row_is_counted(group->first)) && i < group->count; i++)
            lines += write_cell(stream, &group->cells[i]);
    return lines;
}
