/* From a file's bytes to records. libcsv is fed a line at a time, so that every record has a line
 * number, and so that each header of a joined file can bring its own separator and columns. */
#include "benchmark/rows/read_row.h"

#include <csv.h>
#include <errno.h>
#include <iconv.h>

/* A header names at least this many columns; a row fills at least this many cells. */
enum { FEWEST_CELLS = 6 };
enum { LONGEST_TITLE = 100 }; /* lines */

typedef struct cursor {
    const char *at;
    size_t line;
} cursor;

typedef struct reader {
    collection *all;
    const char *name, *end;
    problem *error;
    struct csv_parser parser;
    char *store; /* the fields of the current record */
    size_t stored;
    record current;
    bool complete, overflowed;
    unsigned char separator;
    layout header;
    size_t shortest_ending; /* the shortest last cell under this header */
} reader;

static void take_field(void *text, size_t length, void *context)
{
    reader *in = context;
    if (in->current.count == RESULTS_MOST_COLUMNS) {
        in->overflowed = true;
        return;
    }
    char *copy = in->store + in->stored;
    if (length > 0)
        memcpy(copy, text, length);
    copy[length] = '\0';
    in->stored += length + 1;
    in->current.fields[in->current.count++] = (field){copy, length};
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((reader *)context)->complete = true;
}

/* Where the next line starts. A line ends with LF, CRLF or CR. The search goes by stretches, or a
 * file without any LF would be searched to its end for every line. */
static const char *after_line(const reader *in, const char *start)
{
    enum { STRETCH = 512 };
    while (start < in->end) {
        size_t length = in->end - start < STRETCH ? (size_t)(in->end - start) : STRETCH;
        const char *feed = memchr(start, '\n', length);
        const char *stop = memchr(start, '\r', feed ? (size_t)(feed - start) : length);
        if (stop)
            return stop + 1 + (stop + 1 < in->end && stop[1] == '\n');
        if (feed)
            return feed + 1;
        start += length;
    }
    return in->end;
}

/* Reads the record at the cursor, which moves past it. Returns what is wrong, or NULL. */
static const char *read_record(reader *in, cursor *place, unsigned char separator)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    while (in->end - place->at >= 3 && memcmp(place->at, byte_order_mark, 3) == 0)
        place->at += 3;
    const char *start = place->at;
    const char *fault = NULL;
    in->stored = in->current.count = 0;
    in->complete = in->overflowed = false;
    csv_set_delim(&in->parser, separator);
    while (!fault && !in->complete && place->at < in->end) {
        const char *line = place->at;
        *place = (cursor){after_line(in, line), place->line + 1};
        size_t length = (size_t)(place->at - line);
        if (place->at - start > RESULTS_LONGEST_ROW)
            fault = "the row is longer than 1 MiB; look for a quote that is never closed";
        else if (csv_parse(&in->parser, line, length, take_field, end_record, in) != length)
            fault = "a quote is out of place; put quotes round the whole cell, and double those "
                    "inside it";
    }
    if (!fault && !in->complete && csv_fini(&in->parser, take_field, end_record, in) != 0)
        fault = "a quote is never closed; the file may be cut short, so copy it again";
    if (!fault && in->overflowed)
        fault = "the row has more than 16384 cells; remove the columns that were added";
    if (fault) {
        csv_set_opts(&in->parser, 0);
        csv_fini(&in->parser, NULL, NULL, NULL);
        csv_set_opts(&in->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    }
    return fault;
}

static size_t filled_cells(record source)
{
    size_t filled = 0;
    for (size_t i = 0; i < source.count && filled < FEWEST_CELLS; i++)
        filled += source.fields[i].text[strspn(source.fields[i].text, " \t")] != '\0';
    return filled;
}

/* If a header is at the cursor, takes it on and moves past it. */
static bool read_header(reader *in, cursor *place)
{
    const char *line_end = after_line(in, place->at);
    size_t length = (size_t)(line_end - place->at);
    /* Every header has `workload`, and trying four separators on every title line is slow. */
    if (!memmem(place->at, length, "orkload", 7) && !memmem(place->at, length, "ORKLOAD", 7))
        return false;
    const char *end = in->end;
    bool found = false;
    for (const char *separator = ",;\t|"; *separator && !found; separator++) {
        cursor after = *place;
        in->end = line_end;
        bool sound = !read_record(in, &after, (unsigned char)*separator);
        in->end = end;
        if (!sound || filled_cells(in->current) < FEWEST_CELLS)
            continue;
        layout header = layout_of(in->current);
        found = header.known >= FEWEST_CELLS;
        if (found) {
            header.numbers.comma_separated = *separator == ',';
            in->header = header;
            in->separator = (unsigned char)*separator;
            in->shortest_ending = SIZE_MAX;
            *place = after;
        }
    }
    return found;
}

static bool locate(const reader *in, size_t line, size_t at)
{
    const row_column *column = at < in->header.count ? in->header.columns[at] : NULL;
    if (at == SIZE_MAX)
        return problem_prefix(in->error, "%s, line %zu: ", in->name, line);
    return problem_prefix(in->error, "%s, line %zu, column %zu%s: ", in->name, line, at + 1,
                          column ? arena_format(" (%s)", column->name) : "");
}

/* Editors drop the last line end, so its absence alone proves nothing. */
static bool ends_whole(reader *in, const cursor *after, size_t last_length, size_t *at)
{
    bool unended = after->at == in->end && in->end[-1] != '\n' && in->end[-1] != '\r';
    size_t shortest = in->shortest_ending;
    in->shortest_ending = last_length < shortest ? last_length : shortest;
    *at = in->current.count - 1;
    if (!unended || shortest == SIZE_MAX || last_length >= shortest || *at >= in->header.count ||
        !in->header.columns[*at])
        return true;
    return problem_set(in->error, "the file seems cut short in its last cell; copy it again, or, "
                                  "if the cell is whole, end the line");
}

typedef enum line_kind { LINE_BLANK, LINE_ROW, LINE_NOTE, LINE_BAD } line_kind;

/* For a note or a bad line, the problem is set as for a row, and *at is the field at fault. */
static line_kind read_line(reader *in, cursor *place, size_t *at)
{
    bool comment = *place->at == '#' || *place->at == '`'; /* or a Markdown fence */
    const char *fault = read_record(in, place, in->separator);
    size_t filled = filled_cells(in->current);
    *at = in->current.count;
    if (fault) {
        problem_set(in->error, "%s", fault);
        return filled < FEWEST_CELLS ? LINE_NOTE : LINE_BAD;
    }
    if (filled == 0 || (comment && filled < FEWEST_CELLS))
        return LINE_BLANK;
    row sample;
    size_t last_length = in->current.fields[in->current.count - 1].length;
    if (!row_from_record(in->all, &in->header, in->current, &sample, at, in->error))
        return filled < FEWEST_CELLS ? LINE_NOTE : LINE_BAD;
    if (!ends_whole(in, place, last_length, at))
        return LINE_BAD;
    *at = SIZE_MAX;
    return collection_add(in->all, &sample, in->error) ? LINE_ROW : LINE_BAD;
}

/* A title stands above a header. Anywhere else, the same few cells may be what is left of a row. */
static bool read_rows(reader *in, cursor place, size_t *rows)
{
    problem stray = {""};
    size_t notes = 0;
    while (place.at < in->end) {
        cursor start = place;
        size_t at;
        line_kind kind = read_line(in, &place, &at);
        if (kind == LINE_NOTE || kind == LINE_BAD) {
            place = start;
            if (read_header(in, &place)) {
                stray.text[0] = '\0';
                notes = 0;
                if (!in->header.repeated)
                    continue;
                problem_set(in->error, "two columns are named '%s'; rename or remove one",
                            in->header.repeated->name);
                return locate(in, start.line, SIZE_MAX);
            }
            place = (cursor){after_line(in, start.at), start.line + 1};
            if (!stray.text[0]) {
                locate(in, start.line, at);
                stray = *in->error;
            }
        }
        notes += kind == LINE_NOTE;
        if (stray.text[0] && (kind == LINE_ROW || kind == LINE_BAD || notes > LONGEST_TITLE))
            break;
        *rows += kind == LINE_ROW;
    }
    *in->error = stray;
    return !stray.text[0];
}

static bool read_all(reader *in, const char *bytes)
{
    /* The header is looked for first, since `sort` puts it below the rows. */
    cursor place = {bytes, 1};
    while (place.at < in->end && !read_header(in, &place))
        place.at = after_line(in, place.at);
    in->all->is_stray = !layout_is_of_results(&in->header);
    in->all->is_empty = bytes == in->end;
    if (!in->header.count)
        return problem_set(in->error,
                           "%s, line 1: %s. Give a results file, as `run --csv=FILE` or `exec "
                           "--json=FILE` writes it",
                           in->name,
                           bytes == in->end ? "the file is empty"
                                            : "there is no CSV header with the columns run_id, "
                                              "workload, allocator and so on");
    size_t rows = 0;
    if (!read_rows(in, (cursor){bytes, 1}, &rows))
        return false;
    in->all->is_empty = rows == 0 && !in->all->is_stray;
    return rows > 0 ||
           problem_set(in->error, "%s: there is a header but no row; measure again", in->name);
}

static bool require_utf8(const char *name, const char *bytes, size_t length, problem *error)
{
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if (decoder == (iconv_t)-1)
        return problem_set(error, "cannot read %s: %s", name, strerror(errno));
    /* No text has a zero byte, so decoding stops short there too. */
    size_t left = strnlen(bytes, length);
    char *at = (char *)bytes;
    for (bool has_more = true; has_more;) {
        wchar_t unused[4096];
        char *to = (char *)unused;
        size_t room = sizeof unused;
        has_more = iconv(decoder, &at, &left, &to, &room) == (size_t)-1 && errno == E2BIG;
    }
    iconv_close(decoder);
    if (at == bytes + length)
        return true;
    size_t line = 1;
    for (const char *each = bytes; each < at; each++)
        line += *each == '\n' || (*each == '\r' && each[1] != '\n');
    return problem_set(error,
                       "%s, line %zu: this is not UTF-8 text. Save the file as UTF-8, or copy it "
                       "again if it was damaged",
                       name, line);
}

bool reader_parse(collection *all, const char *name, const char *bytes, size_t length,
                  problem *error)
{
    name = text_printable(name);
    if (!require_utf8(name, bytes, length, error))
        return false;
    size_t longest = length < RESULTS_LONGEST_ROW ? length : RESULTS_LONGEST_ROW;
    size_t widest = length < RESULTS_MOST_COLUMNS ? length + 1 : RESULTS_MOST_COLUMNS;
    reader in = {.all = all,
                 .name = name,
                 .end = bytes + length,
                 .error = error,
                 .store = arena_alloc(longest + 2, 1),
                 .current.fields = arena_alloc(widest, sizeof(field))};
    csv_init(&in.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);

    csv_set_blk_size(&in.parser, 1 << 16);
    bool read = read_all(&in, bytes);
    csv_free(&in.parser);
    return read;
}
