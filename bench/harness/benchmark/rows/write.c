#include "benchmark/rows/write.h"

#include "base/output.h"
#include "base/text.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>

static void write_text(FILE *stream, const char *text)
{
    if (text_printable(text) != text)
        text = text_escaped(text);
    if (*text && strchr(CSV_GUARDED_STARTS, *text))
        text = arena_format("'%s", text);
    size_t length = strlen(text);
    /* Semicolons separate cells for some spreadsheets, and readers trim bare spaces. */
    if (strpbrk(text, ",;\"") || (length && (text[0] == ' ' || text[length - 1] == ' ')))
        csv_fwrite(stream, text, length);
    else
        fputs(text, stream);
}

static const void *field_of(const row *sample, const row_column *column)
{
    return (const char *)sample + column->offset;
}

static void write_cell(FILE *stream, const row_column *column, const void *field)
{
    if (column->type == COLUMN_TEXT)
        write_text(stream, *(const row_TEXT *)field);
    else if (column->type == COLUMN_INTEGER && *(const int64_t *)field != NOT_MEASURED)
        fprintf(stream, "%" PRId64, *(const int64_t *)field);
    else if (column->type == COLUMN_REAL && isfinite(*(const double *)field))
        fprintf(stream, "%.15g", *(const double *)field);
}

void results_write_csv(FILE *stream, row_list rows)
{
    for (size_t c = 0; c < row_column_count; c++)
        fprintf(stream, "%s%c", row_columns[c].name, c + 1 < row_column_count ? ',' : '\n');
    for (size_t i = 0; i < rows.count; i++) {
        for (size_t c = 0; c < row_column_count; c++) {
            write_cell(stream, &row_columns[c], field_of(&rows.items[i], &row_columns[c]));
            fputc(c + 1 < row_column_count ? ',' : '\n', stream);
        }
    }
}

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
                write_text(stream, names[i]);
                fputc(',', stream);
            }
            fprintf(stream, "%" PRId64 ",%s\n", sample->threads,
                    text_join(text_split(points.items[p], '/'), ","));
        }
    }
}

static json_t *cell_to_json(const row_column *column, const void *field)
{
    if (column->type == COLUMN_TEXT)
        return json_text_or_null(*(const row_TEXT *)field);
    if (column->type == COLUMN_REAL)
        return json_number_or_null(*(const double *)field);
    return *(const int64_t *)field == NOT_MEASURED ? json_null()
                                                   : json_integer(*(const int64_t *)field);
}

json_t *results_to_json(row_list rows)
{
    json_t *array = json_array();
    for (size_t i = 0; i < rows.count; i++) {
        json_t *object = json_object();
        for (const row_column *column = row_columns; column < row_columns + row_column_count;
             column++)
            json_object_set_new(object, column->name,
                                cell_to_json(column, field_of(&rows.items[i], column)));
        json_array_append_new(array, object);
    }
    return array;
}
