#include "benchmark/rows/read_row.h"

#include "benchmark/rows/metrics.h"
#include "benchmark/rows/write.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define AT(name) offsetof(row, name)

/* Without one of these a verdict could be wrong, and not merely less informed. */
static const char *const needed_columns[] = {
    "format",      "run_id", "workload",        "params",     "allocator", "mode",
    "threads",     "round",  "status",          "ops",        "wall_ns",   "peak_rss_bytes",
    "live_blocks", "allocs", "bytes_allocated", "swap_guard", NULL};

static const char *const statuses[] = {"ok",  "leak",   "corrupt",    "crash", "timeout",
                                       "oom", "failed", ROW_UNJUDGED, NULL};
static const char *const guards[] = {"", "held", "broken", NULL};

static bool is_among(const char *word, const char *const *choices)
{
    while (*choices && !text_equal(word, *choices))
        choices++;
    return *choices != NULL;
}

static char *trimmed(field *source)
{
    static const char no_break_space[] = "\u00a0";
    char *start = source->text, *end = start + source->length;
    while (isspace((unsigned char)*start) || text_after(start, no_break_space))
        start += isspace((unsigned char)*start) ? 1 : 2;
    while (end > start && (isspace((unsigned char)end[-1]) ||
                           (end - start > 1 && memcmp(end - 2, no_break_space, 2) == 0)))
        end -= isspace((unsigned char)end[-1]) ? 1 : 2;
    *end = '\0';
    *source = (field){start, (size_t)(end - start)};
    return start;
}

/* "Wall NS", "wall-ns" and "wallNs" are all wall_ns. */
static bool names_match(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        while (*typed && strchr(" \t\r\n_-.\xc2\xa0", *typed))
            typed++;
        name += *name == '_';
        if (tolower((unsigned char)*typed) != *name || !*name)
            return !*typed && !*name;
    }
}

static size_t position_of(const layout *header, size_t offset)
{
    size_t at = 0;
    while (at < header->count && !(header->columns[at] && header->columns[at]->offset == offset))
        at++;
    return at;
}

layout layout_of(record header)
{
    layout found = {arena_alloc(header.count, sizeof *found.columns), .count = header.count};
    for (const row_column *column = row_columns; column < row_columns + row_column_count;
         column++) {
        size_t uses = 0;
        for (size_t i = 0; i < header.count; i++) {
            if (names_match(header.fields[i].text, column->name)) {
                found.columns[i] = column;
                uses++;
            }
        }
        found.known += uses > 0;
        found.repeated = uses > 1 ? column : found.repeated;
        if (uses == 0 && !found.absent && is_among(column->name, needed_columns))
            found.absent = column->name;
    }
    return found;
}

bool layout_is_of_results(const layout *header)
{
    return position_of(header, AT(run_id)) < header->count ||
           position_of(header, AT(status)) < header->count;
}

static const char *keep_text(collection *all, const char *text, size_t length)
{
    return intern_key(&all->texts, intern_add(&all->texts, text, length));
}

static bool is_keyword(size_t offset)
{
    return offset == AT(status) || offset == AT(swap_guard) || offset == AT(mode) ||
           offset == AT(pass) || offset == AT(timer) || offset == AT(goal) ||
           offset == AT(placement);
}

static bool is_label(size_t offset)
{
    return offset == AT(allocator) || offset == AT(workload) || offset == AT(run_id);
}

static const char *read_text(collection *all, size_t offset, field source)
{
    if (is_keyword(offset))
        for (char *letter = trimmed(&source); *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
    if (source.text[0] == '\'' && source.text[1] && strchr(CSV_GUARDED_STARTS, source.text[1]))
        source = (field){source.text + 1, source.length - 1};
    if (all->found.rows.count > 0) {
        const char *last_row = (const char *)&all->found.rows.items[all->found.rows.count - 1];
        const char *above = *(const char *const *)(last_row + offset);
        if (text_equal(above, source.text))
            return above;
    }
    /* What R and SQL write for an empty cell. */
    if (!is_label(offset) && (text_equal(source.text, "NA") || text_equal(source.text, "NULL") ||
                              text_equal(source.text, "na") || text_equal(source.text, "null")))
        return "";
    return source.length ? keep_text(all, source.text, source.length) : "";
}

static bool read_plain_digits(field source, int64_t *whole)
{
    int64_t value = 0;
    if (source.length > 18)
        return false;
    for (size_t i = 0; i < source.length; i++) {
        if (source.text[i] < '0' || source.text[i] > '9')
            return false;
        value = 10 * value + (source.text[i] - '0');
    }
    *whole = value;
    return true;
}

static number_outcome read_field(collection *all, layout *header, const row_column *column,
                                 field *source, row *sample)
{
    void *target = (char *)sample + column->offset;
    if (column->type == COLUMN_TEXT) {
        *(const char **)target = read_text(all, column->offset, *source);
        return NUMBER_READ;
    }
    bool whole = column->type == COLUMN_INTEGER;
    if (whole && read_plain_digits(*source, target))
        return NUMBER_READ;
    number value;
    const char *text = trimmed(source);
    number_outcome outcome = number_read(text + (*text == '\''), whole, &header->numbers, &value);
    if (outcome != NUMBER_READ)
        return outcome == NUMBER_EMPTY ? NUMBER_READ : outcome;
    if (whole)
        *(int64_t *)target = value.whole;
    else
        *(double *)target = value.real;
    if (column->offset == AT(ops) || column->offset == AT(allocs) ||
        column->offset == AT(bytes_allocated) || column->offset == AT(seed) ||
        column->offset == AT(instructions))
        all->found.rounding = fmax(all->found.rounding, value.rounding);
    return NUMBER_READ;
}

/* The kernel's counts of pages are rough, so a reading may lie somewhat above its peak. */
static bool exceeds_peak(const row *sample, int64_t rss)
{
    return row_number(rss) > 1.25 * row_number(sample->peak_rss_bytes) + (4 << 20);
}

/* Neither figure proves it alone: a user's workload counts what it likes as an operation, and a
 * very short sample's CPU time is mostly that of reading the clocks. hyperfine's time is a
 * difference, which noise can bring near 0. */
static bool is_too_brief(const row *sample)
{
    double most = 10 * row_number(sample->wall_ns) * row_number(sample->threads);
    return text_equal(sample->timer, "internal") && row_number(sample->ops) > most &&
           row_number(sample->cpu_ns) > most;
}

/* Returns what is wrong, and sets the column. */
static const char *fault_in(const row *sample, size_t *offset)
{
    static const size_t texts[] = {AT(run_id), AT(workload), AT(allocator), AT(mode), AT(status)};
    static const size_t counts[] = {
        AT(round),        AT(ops),          AT(wall_ns),          AT(peak_rss_bytes),
        AT(cpu_ns),       AT(frees),        AT(bytes_allocated),  AT(allocs),
        AT(system_calls), AT(instructions), AT(steady_rss_bytes), AT(rested_rss_bytes),
        AT(return_ns),    AT(watched_ns)};
    metric_list metrics;
    bool timed = row_is_ok(sample) && text_equal(sample->pass, "throughput");
    bool counted = row_is_ok(sample) && row_is_counted(sample);
    const struct {
        bool found;
        size_t offset;
        const char *text;
    } faults[] = {
        {sample->format != ROW_FORMAT, AT(format), "must be 1"},
        {sample->threads < 1, AT(threads), "must be 1 or more"},
        {sample->shard_count != NOT_MEASURED &&
             (sample->shard < 1 || sample->shard > sample->shard_count),
         AT(shard), "must be from 1 to shard_count"},
        {sample->round == NOT_MEASURED, AT(round), "must be a number"},
        {!is_among(sample->status, statuses), AT(status),
         "must be ok, leak, corrupt, crash, timeout, oom, failed or unjudged"},
        {*sample->metrics && !metrics_parse(sample->metrics, &metrics), AT(metrics),
         "must be words of NAME:higher|lower:VALUE[:UNIT]"},
        {!is_among(sample->swap_guard, guards), AT(swap_guard), "must be held, broken or empty"},
        {timed && sample->wall_ns <= 0, AT(wall_ns), "must be above 0 in a timing that is ok"},
        {timed && sample->ops <= 0, AT(ops), "must be above 0 in a timing that is ok"},
        {timed && is_too_brief(sample), AT(wall_ns),
         "must be long enough for the row's ops and cpu_ns"},
        {exceeds_peak(sample, sample->steady_rss_bytes), AT(steady_rss_bytes),
         "must not be far above peak_rss_bytes"},
        {exceeds_peak(sample, sample->rested_rss_bytes), AT(rested_rss_bytes),
         "must not be far above peak_rss_bytes"},
        {row_number(sample->return_ns) > row_number(sample->watched_ns), AT(return_ns),
         "must not be above watched_ns"},
        {counted && sample->instructions <= 0, AT(instructions),
         "must be above 0 in a count that is ok"},
        {counted && sample->ops <= 0, AT(ops), "must be above 0 in a count that is ok"}};
    for (size_t i = 0; i < LENGTH(faults); i++) {
        *offset = faults[i].offset;
        if (faults[i].found)
            return faults[i].text;
    }
    for (size_t i = 0; i < LENGTH(texts); i++) {
        *offset = texts[i];
        if (!**(const char *const *)((const char *)sample + *offset))
            return "must not be empty";
    }
    for (size_t i = 0; i < LENGTH(counts); i++) {
        *offset = counts[i];
        int64_t count = *(const int64_t *)((const char *)sample + *offset);
        if (count < 0 && count != NOT_MEASURED)
            return "must not be negative";
    }
    return NULL;
}

/* Reads every field even after a bad one: any of them may show the decimal mark, or the format. */
static number_outcome read_fields(collection *all, layout *header, record source, row *sample,
                                  size_t *at)
{
    number_outcome first = NUMBER_READ;
    for (size_t i = 0; i < source.count && i < header->count; i++) {
        if (!header->columns[i] || source.fields[i].length == 0)
            continue;
        number_outcome outcome =
            read_field(all, header, header->columns[i], &source.fields[i], sample);
        if (first == NUMBER_READ && outcome != NUMBER_READ) {
            first = outcome;
            *at = i;
        }
    }
    return first;
}

/* Some programs leave out a row's last cells if they are empty, which tool_version never is. */
static bool has_right_length(const layout *header, record source, size_t *at, problem *error)
{
    for (*at = header->count; *at < source.count; ++*at)
        if (source.fields[*at].length > 0)
            return problem_set(error,
                               "the row has %zu cells and the header %zu. Put quotes round a cell "
                               "that holds the separator, and a line end between joined files",
                               source.count, header->count);
    *at = source.count;
    if (source.count >= header->count)
        return true;
    size_t mark = position_of(header, AT(tool_version));
    for (size_t i = source.count; i < header->count; i++)
        if (header->columns[i] && (mark == header->count || mark == i))
            return problem_set(error,
                               "the row is cut short: it has %zu cells and the header %zu. Copy "
                               "the file again, or remove the row",
                               source.count, header->count);
    return true;
}

bool row_from_record(collection *all, layout *header, record source, row *sample, size_t *at,
                     problem *error)
{
    static const char *const complaints[] = {
        [NUMBER_AMBIGUOUS] =
            "could have a decimal mark or a thousands separator; write plain digits",
        [NUMBER_MALFORMED] = "is not a finite number; correct it, or remove the row",
        [NUMBER_NOT_WHOLE] = "is not a whole number; correct it, or remove the row",
        [NUMBER_TOO_LARGE] = "is too large; correct it, or remove the row"};
    *sample = row_empty();
    number_outcome outcome = read_fields(all, header, source, sample, at);
    if (outcome == NUMBER_AMBIGUOUS && header->numbers.decimal_mark)
        outcome = read_fields(all, header, source, sample, at);
    size_t bad_number = *at;
    if (!has_right_length(header, source, at, error))
        return false;
    *at = position_of(header, AT(format));
    if (sample->format > ROW_FORMAT)
        return problem_set(error,
                           "the file has format %" PRId64 ", and this harness reads format %d; "
                           "use a newer harness",
                           sample->format, ROW_FORMAT);
    if (header->absent) {
        *at = SIZE_MAX;
        return problem_set(error, "the header has no column '%s'; put it back, or measure again",
                           header->absent);
    }
    if (outcome != NUMBER_READ) {
        *at = bad_number;
        return problem_set(error, "'%.60s' %s", text_printable(source.fields[*at].text),
                           complaints[outcome]);
    }
    sample->pass =
        *sample->pass ? sample->pass : keep_text(all, "throughput", strlen("throughput"));
    sample->timer = *sample->timer ? sample->timer : keep_text(all, "internal", strlen("internal"));
    size_t offset;
    const char *fault = fault_in(sample, &offset);
    if (!fault)
        return true;
    *at = position_of(header, offset);
    return problem_set(error, "the cell %s, but is '%.60s'; correct it, or remove the row", fault,
                       *at < source.count ? text_printable(source.fields[*at].text) : "");
}

static bool measured_alike(const row *a, const row *b)
{
    return text_equal(a->status, b->status) && text_equal(a->swap_guard, b->swap_guard) &&
           a->wall_ns == b->wall_ns && a->ops == b->ops && a->peak_rss_bytes == b->peak_rss_bytes &&
           a->live_blocks == b->live_blocks && a->allocs == b->allocs &&
           a->bytes_allocated == b->bytes_allocated && a->instructions == b->instructions;
}

bool collection_add(collection *all, const row *sample, problem *error)
{
    row_list *rows = &all->found.rows;
    /* Each text is kept once, so its address stands for it. There is no padding. */
    const struct {
        const char *texts[7];
        int64_t numbers[4];
        double scale;
    } identity = {{sample->run_id, sample->workload, *sample->params ? sample->params : NULL,
                   sample->allocator, sample->mode, sample->timer, sample->pass},
                  {sample->threads, sample->round, sample->verify, sample->workload_version},
                  sample->scale};
    size_t place = intern_add(&all->samples, &identity, sizeof identity);
    if (place < rows->count)
        return measured_alike(&rows->items[place], sample) ||
               problem_set(error,
                           "round %" PRId64 " of this cell in run '%.60s' was read before, with "
                           "other figures; remove one of the two, or give it a run_id of its own",
                           sample->round, text_printable(sample->run_id));
    if (rows->count == RESULTS_MOST_ROWS)
        return problem_set(error, "there are more than %d rows; read fewer files at once",
                           RESULTS_MOST_ROWS);
    ARENA_APPEND(rows->items, rows->count, *sample);
    return true;
}
