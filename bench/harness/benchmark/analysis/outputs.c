#include "benchmark/analysis/outputs.h"

#include "base/quantity.h"
#include "base/text.h"
#include "benchmark/analysis/cells.h"

#include <stdlib.h>

static const char *const stream_names[ROW_STREAMS] = {"output", "standard error"};

static const char *digest_of(const row *sample, size_t stream)
{
    return stream == ROW_STDOUT ? sample->stdout_digest : sample->stderr_digest;
}

/* What all runs of the reference have in common on one stream. */
typedef struct usual_output {
    size_t runs;
    const char *digest;     /* NULL if it varies; only then is the rest set */
    const row_lines *first; /* NULL if the lines of a run were not kept */
    row_lines stable;       /* those of `first` that every run has */
    uint64_t order;
    bool count_varies, order_varies;
} usual_output;

/* Steps through `lines` to the next with this checksum. A repeated line is found once for each. */
static const row_line *take_line(const row_lines *lines, size_t *at, uint32_t checksum)
{
    while (*at < lines->count && lines->items[*at].checksum < checksum)
        ++*at;
    return *at < lines->count && lines->items[*at].checksum == checksum ? &lines->items[(*at)++]
                                                                        : NULL;
}

static void keep_common(row_lines *stable, const row_lines *lines)
{
    size_t kept = 0;
    for (size_t i = 0, at = 0; i < stable->count; i++)
        if (take_line(lines, &at, stable->items[i].checksum))
            stable->items[kept++] = stable->items[i];
    stable->count = kept;
}

/* The number of the first stable line that `lines` lack, or 0. */
static size_t first_lacking(const row_lines *stable, const row_lines *lines)
{
    size_t first = 0;
    for (size_t i = 0, at = 0; i < stable->count; i++)
        if (!take_line(lines, &at, stable->items[i].checksum) &&
            (!first || stable->items[i].index < first))
            first = (size_t)stable->items[i].index + 1;
    return first;
}

/* A checksum of the stable lines, in the order that they have in `lines`. */
static uint64_t order_of(const row_lines *stable, const row_lines *lines)
{
    arena_mark mark = arena_set_mark();
    uint32_t *placed = arena_alloc(lines->count, sizeof *placed);
    for (size_t i = 0, at = 0; i < stable->count; i++) {
        const row_line *found = take_line(lines, &at, stable->items[i].checksum);
        if (found)
            placed[found->index] = found->checksum;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < lines->count; i++)
        if (placed[i])
            sum = (sum + placed[i]) * UINT64_C(0x9e3779b97f4a7c15);
    arena_release_to(mark);
    return sum;
}

static void find_stable_lines(const cell *reference, size_t stream, usual_output *usual)
{
    size_t count = usual->first->count;
    usual->stable = (row_lines){arena_alloc(count, sizeof(row_line)), .count = count};
    memcpy(usual->stable.items, usual->first->items, count * sizeof(row_line));
    for (size_t i = 0; i < reference->count; i++)
        if (reference->rows[i]->printed[stream])
            keep_common(&usual->stable, reference->rows[i]->printed[stream]);
    usual->order = order_of(&usual->stable, usual->first);
    for (size_t i = 0; i < reference->count; i++) {
        const row_lines *lines = reference->rows[i]->printed[stream];
        usual->count_varies |= lines && lines->count != count;
        usual->order_varies |= lines && order_of(&usual->stable, lines) != usual->order;
    }
}

static usual_output usual_of(const cell *reference, size_t stream)
{
    usual_output usual = {0};
    for (size_t i = 0; i < reference->count; i++) {
        const row *run = reference->rows[i];
        const char *digest = digest_of(run, stream);
        if (*digest && usual.runs++ == 0) {
            usual.digest = digest;
            usual.first = run->printed[stream];
        } else if (*digest) {
            usual.digest = usual.digest && text_equal(usual.digest, digest) ? digest : NULL;
            usual.first = run->printed[stream] ? usual.first : NULL;
        }
    }
    if (!usual.digest && usual.first)
        find_stable_lines(reference, stream, &usual);
    return usual;
}

/* `name` ends with the equals sign. */
static int64_t count_endings(const row *sample, const char *name)
{
    const char *found = strstr(sample->child_endings, name);
    return found ? strtoll(found + strlen(name), NULL, 10) : 0;
}

/* -1 if it varies, or if too few runs tell. */
static int64_t usual_endings(const cell *reference, const char *name)
{
    int64_t usual = -1;
    size_t runs = 0;
    for (size_t i = 0; i < reference->count; i++) {
        if (!*reference->rows[i]->child_endings)
            continue;
        int64_t count = count_endings(reference->rows[i], name);
        if (runs++ && count != usual)
            return -1;
        usual = count;
    }
    return runs >= 2 ? usual : -1;
}

static void compare_endings(row *sample, const cell *reference)
{
    text_list words = text_split(sample->child_endings, ' ');
    for (size_t i = 0; i < words.count && row_is_ok(sample); i++) {
        const char *kind = arena_copy(words.items[i], strcspn(words.items[i], "="));
        const char *name = arena_format("%s=", kind);
        int64_t count = count_endings(sample, name);
        int64_t usual = count > 0 ? usual_endings(reference, name) : -1;
        if (usual < 0 || count <= usual)
            continue;
        sample->status = "failed";
        sample->detail = arena_format(
            "%s of its processes ended with %s, against %s in every run on %s", show_count(count),
            text_equal(kind, "error") ? "an error" : text_printable(kind), show_count(usual),
            reference->first->allocator);
    }
}

/* The gate labels a build's allocators SIDE/LABEL, and two builds may well print differently. */
static const cell *reference_of(const cell_group *group, const char *label)
{
    const char *slash = strchr(label, '/');
    const cell *of_side =
        slash
            ? cells_find(group, arena_format("%.*s/system", (int)(slash - label), label), "direct")
            : NULL;
    return of_side ? of_side : cells_reference(group);
}

/* How the stream differs, or NULL if what can be compared does not. */
static const char *difference(const usual_output *usual, const row *sample, size_t stream)
{
    const char *digest = digest_of(sample, stream);
    const row_lines *lines = sample->printed[stream];
    if (usual->runs < 2 || !*digest)
        return NULL;
    if (usual->digest) {
        int64_t size = strtoll(digest, NULL, 10), usual_size = strtoll(usual->digest, NULL, 10);
        return text_equal(digest, usual->digest)
                   ? NULL
                   : arena_format("%s bytes, against %s", show_count(size),
                                  size == usual_size ? "as many others" : show_count(usual_size));
    }
    if (!usual->first || !lines)
        return NULL;
    size_t lacking = first_lacking(&usual->stable, lines);
    if (lacking)
        return arena_format("it lacks their line %s", show_count((int64_t)lacking));
    if (!usual->count_varies && lines->count != usual->first->count)
        return arena_format("its count of lines is %s, against %s",
                            show_count((int64_t)lines->count),
                            show_count((int64_t)usual->first->count));
    if (!usual->order_varies && order_of(&usual->stable, lines) != usual->order)
        return "its lines are in another order";
    return NULL;
}

/* What `difference` passed over, or NULL. */
static const char *left_out(const usual_output *usual, const row *sample, size_t stream,
                            const char *reference)
{
    const char *name = stream_names[stream], *digest = digest_of(sample, stream);
    if (*digest && usual->digest && (usual->runs >= 2 || text_equal(digest, usual->digest)))
        return NULL;
    if (*digest && usual->runs < 2)
        return arena_format("its %s, as that takes two runs on %s", name, reference);
    if (!*digest || !usual->first || !sample->printed[stream])
        return arena_format("its %s, which is too long to compare by lines", name);
    size_t varying = usual->first->count - usual->stable.count;
    return arena_format("what varies on %s in its %s (%s of %s lines%s%s)", reference, name,
                        show_count((int64_t)varying), show_count((int64_t)usual->first->count),
                        usual->count_varies ? ", any extra lines" : "",
                        usual->order_varies ? ", the order" : "");
}

static void compare_cell(row_list rows, const cell *samples, const cell *reference, bool is_live)
{
    const char *label = reference->first->allocator;
    usual_output usual[] = {usual_of(reference, ROW_STDOUT), usual_of(reference, ROW_STDERR)};
    for (size_t i = 0; i < samples->count; i++) {
        row *sample = rows.items + (samples->rows[i] - rows.items);
        compare_endings(sample, reference);
        text_list passed_over = {0};
        /* Only the runs whose output is judged have endings: not those of a server. */
        bool is_judged = *sample->child_endings && text_equal(sample->mode, "direct");
        for (size_t stream = 0; stream < ROW_STREAMS && row_is_ok(sample); stream++) {
            const char *how = difference(&usual[stream], sample, stream);
            const char *rest = is_judged ? left_out(&usual[stream], sample, stream, label) : NULL;
            if (how) {
                sample->status = "failed";
                sample->detail = arena_format("its %s differs from that of every run on %s (%s)",
                                              stream_names[stream], label, how);
            } else if (rest) {
                text_list_add(&passed_over, rest);
            }
        }
        /* A saved row says what its own run left out, unless joined runs have made up for that. */
        if (is_live || (usual[ROW_STDOUT].digest && usual[ROW_STDERR].digest && !passed_over.count))
            sample->not_compared = text_join(passed_over, "; ");
    }
}

static void compare_rows(row_list rows, bool is_live)
{
    cell_set cells = cells_group(rows);
    for (const cell_group *group = cells.groups; group < cells_end(&cells); group++) {
        for (const cell *each = group->cells;
             row_is_program(group->first) && each < group->cells + group->count; each++) {
            const cell *reference = reference_of(group, each->first->allocator);
            if (reference && reference != each)
                compare_cell(rows, each, reference, is_live);
        }
    }
}

void outputs_compare(row_list rows)
{
    compare_rows(rows, true);
}

void outputs_compare_saved(row_list rows)
{
    compare_rows(rows, false);
}
