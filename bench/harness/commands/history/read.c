/* From files to series. The rows of a long history would not fit in memory, so each file's rows are
 * freed once its readings have been taken. */
#include "commands/history/past.h"

#include "base/intern_table.h"
#include "benchmark/rows/read.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { SHORT_HASH = 10 };

/* What one run has of one cell. */
typedef struct extract {
    const row *first;
    reading *readings; /* for each figure */
} extract;

typedef struct extract_list {
    extract *items;
    size_t count;
} extract_list;

typedef struct reader {
    past all;
    intern_table run_ids, machines, cell_keys;
    row_list cells;
    past_series *series; /* for each cell, one for each figure */
    size_t series_count;
    key name;
} reader;

/* Returns what follows the time, or NULL. */
static const char *parse_time(const char *text, const char *format, int64_t *seconds)
{
    struct tm utc = {0};
    const char *rest = strptime(text, format, &utc);
    *seconds = rest ? timegm(&utc) : 0;
    return rest;
}

static bool parse_date(const char *text, int64_t *seconds)
{
    static const char *const formats[] = {ROW_DATE_FORMAT, "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
                                          "%Y-%m-%d"};
    for (size_t i = 0; i < LENGTH(formats); i++) {
        const char *rest = parse_time(text, formats[i], seconds);
        if (rest && !*rest)
            return true;
    }
    return false;
}

static bool extract_run(row_list rows, const char *file, extract_list *found, problem *error)
{
    int64_t seconds;
    if (*rows.items->date && !parse_date(rows.items->date, &seconds))
        return problem_set(error, "%s has the date '%.40s'; write it as 2026-12-31T23:59:59Z",
                           text_printable(file), text_printable(rows.items->date));
    /* A run without a timing still takes its place, for it may be the latest. */
    ARENA_APPEND(found->items, found->count, (extract){.first = rows.items});
    cell_set cells = cells_group(rows);
    for (const cell_group *group = cells.groups; group < cells.groups + cells.count; group++) {
        if (!text_equal(group->first->pass, "throughput") && !row_is_counted(group->first))
            continue;
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            reading *readings = arena_alloc(past_figure_count, sizeof *readings);
            for (size_t f = 0; f < past_figure_count; f++)
                readings[f] = !group->unjudged && past_figures[f].applies(each->first)
                                  ? past_figures[f].read(each, cells_reference(group))
                                  : (reading){.value = NAN};
            ARENA_APPEND(found->items, found->count, (extract){each->first, readings});
        }
    }
    return true;
}

static bool extract_file(const char *file, extract_list *found, problem *error)
{
    results saved;
    if (!results_read((text_list){&file, 1}, &saved, error))
        return false;
    if (saved.exec)
        return problem_set(error, "%s is a report of exec; give CSV files", text_printable(file));
    intern_table ids = {0};
    row_list *runs = NULL;
    size_t count = 0;
    for (const row *each = saved.rows.items; each < saved.rows.items + saved.rows.count; each++)
        if (intern_add_text(&ids, each->run_id) == count)
            ARENA_APPEND(runs, count, (row_list){0});
    for (const row *each = saved.rows.items;
         count > 1 && each < saved.rows.items + saved.rows.count; each++) {
        row_list *own = &runs[intern_add_text(&ids, each->run_id)];
        ARENA_APPEND(own->items, own->count, *each);
    }
    for (size_t i = 0; i < count; i++)
        if (!extract_run(count > 1 ? runs[i] : saved.rows, file, found, error))
            return false;
    return true;
}

static const char *kept(const char *text)
{
    return arena_copy(text, strlen(text));
}

static const past_run *keep_run(reader *in, const row *sample, const char *file)
{
    size_t number = intern_add_text(&in->run_ids, sample->run_id);
    if (number < in->all.run_count)
        return in->all.runs[number];
    past_run *run = arena_alloc(1, sizeof *run);
    *run = (past_run){kept(sample->run_id), file,
                      kept(*sample->commit ? sample->commit : sample->run_id), kept(sample->date),
                      .place = number};
    parse_time(run->id, ROW_RUN_ID_FORMAT, &run->started);
    if (!parse_date(run->date, &run->when))
        run->when = run->started;
    in->name.length = 0;
    key_add_text(&in->name, sample->compiler);
    key_add_text(&in->name, sample->libc);
    key_add_text(&in->name, sample->architecture);
    key_add_number(&in->name, sample->seed);
    run->toolchain = intern_add(&in->machines, in->name.bytes, in->name.length);
    in->name.length = 0;
    key_add_text(&in->name, sample->cpu_model);
    key_add_text(&in->name, sample->kernel);
    key_add_text(&in->name, sample->thp_mode);
    key_add_text(&in->name, sample->compiler);
    key_add_text(&in->name, sample->libc);
    key_add_number(&in->name, sample->cpu_count);
    key_add_number(&in->name, sample->page_size);
    run->machine = intern_add(&in->machines, in->name.bytes, in->name.length);
    ARENA_APPEND(in->all.runs, in->all.run_count, run);
    return run;
}

/* The first of the cell's series. */
static past_series *keep_cell(reader *in, const row *sample)
{
    in->name.length = 0;
    cells_add_group_key(&in->name, sample);
    key_add_text(&in->name, sample->allocator);
    key_add_text(&in->name, sample->mode);
    size_t number = intern_add(&in->cell_keys, in->name.bytes, in->name.length);
    if (number == in->cells.count) {
        row copy = *sample;
        for (const row_column *each = row_columns; each < row_columns + row_column_count; each++) {
            const char **text = (const char **)((char *)&copy + each->offset);
            if (each->type == COLUMN_TEXT)
                *text = kept(*text);
        }
        ARENA_APPEND(in->cells.items, in->cells.count, copy);
        for (size_t f = 0; f < past_figure_count; f++)
            ARENA_APPEND(in->series, in->series_count, (past_series){.figure = &past_figures[f]});
    }
    return &in->series[number * past_figure_count];
}

static bool read_file(reader *in, const char *file, problem *error)
{
    extract_list found = {0};
    arena_mark before = arena_set_mark();
    bool is_read = extract_file(file, &found, error);
    arena_mark after = arena_set_mark();
    for (size_t i = 0; is_read && i < found.count; i++) {
        const extract *each = &found.items[i];
        const past_run *run = keep_run(in, each->first, file);
        past_series *own = each->readings ? keep_cell(in, each->first) : NULL;
        for (size_t f = 0; own && f < past_figure_count; f++) {
            each->readings[f].run = run;
            if (past_figures[f].applies(each->first))
                ARENA_APPEND(own[f].readings, own[f].count, each->readings[f]);
        }
    }
    arena_release_between(before, after);
    return is_read;
}

/* Commits of one second, as after a rebase, go by when they were measured, and then by file. */
static int by_time(const void *left, const void *right)
{
    const past_run *a = *(past_run *const *)left, *b = *(past_run *const *)right;
    return a->when != b->when         ? ORDER(a->when, b->when)
           : a->started != b->started ? ORDER(a->started, b->started)
                                      : ORDER(a->place, b->place);
}

static int by_place(const void *left, const void *right)
{
    return ORDER(((const reading *)left)->run->place, ((const reading *)right)->run->place);
}

/* A run that is in two files counts once. */
static void sort_readings(past_series *own)
{
    qsort(own->readings, own->count, sizeof *own->readings, by_place);
    size_t count = 0;
    for (size_t i = 0; i < own->count; i++)
        if (count == 0 || own->readings[i].run != own->readings[count - 1].run)
            own->readings[count++] = own->readings[i];
    own->count = count;
    own->last_run = own->readings[count - 1].run;
}

static void put_in_order(reader *in)
{
    past *all = &in->all;
    qsort(all->runs, all->run_count, sizeof *all->runs, by_time);
    for (size_t i = 0; i < all->run_count; i++)
        all->runs[i]->place = i;
    cell_set cells = cells_group(in->cells);
    for (const cell_group *group = cells.groups; group < cells.groups + cells.count; group++) {
        /* The figure says whether the cell was timed or counted. */
        const char *title = arena_format("%s x%" PRId64, group->title, group->first->threads);
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            size_t number = (size_t)(each->first - in->cells.items);
            for (size_t f = 0; f < past_figure_count; f++) {
                past_series own = in->series[number * past_figure_count + f];
                if (own.count == 0)
                    continue;
                own.first = each->first;
                own.title = title;
                sort_readings(&own);
                ARENA_APPEND(all->series, all->count, own);
            }
        }
    }
}

past past_read(text_list paths, bool allow_missing, claim_list *claims)
{
    text_list files = {0};
    problem error;
    if (text_list_has(paths, "-"))
        give_up(
            "history reads the latest run twice, so it cannot take standard input; name a folder");
    if (!results_list_files(paths, &files, &error))
        give_up("%s", error.text);
    reader in = {0};
    for (size_t i = 0; i < files.count; i++)
        if (!read_file(&in, files.items[i], &error))
            (allow_missing ? claim_waive : claim_doubt)(
                claims_add(claims, NULL, arena_format("file %zu of %zu", i + 1, files.count)),
                "%s; or pass --allow-missing", error.text);
    if (in.all.run_count == 0)
        give_up("%s", error.text);
    put_in_order(&in);
    return in.all;
}

const char *past_short_name(const past_run *run)
{
    bool is_hash = strspn(run->commit, "0123456789abcdef") >= 40;
    return is_hash ? arena_copy(run->commit, SHORT_HASH) : run->commit;
}

size_t past_machine_of(const past_series *own, size_t nth)
{
    const past_run *run = own->readings[nth].run;
    return own->figure->is_count ? run->toolchain : run->machine;
}
