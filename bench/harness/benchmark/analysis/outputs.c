#include "benchmark/analysis/outputs.h"

#include "base/quantity.h"
#include "base/text.h"
#include "benchmark/analysis/cells.h"

#include <stdlib.h>

static const struct stream {
    const char *name;
    size_t field;
} streams[] = {{"output", ROW_FIELD(stdout_digest)}, {"standard error", ROW_FIELD(stderr_digest)}};

static const char *digest_of(const row *sample, const struct stream *which)
{
    return *(const char *const *)((const char *)sample + which->field);
}

/* NULL if it varies, or if too few runs tell. */
static const char *usual_digest(const cell *reference, const struct stream *which)
{
    const char *usual = NULL;
    size_t runs = 0;
    for (size_t i = 0; i < reference->count; i++) {
        const char *digest = digest_of(reference->rows[i], which);
        if (!*digest)
            continue;
        if (usual && !text_equal(usual, digest))
            return NULL;
        usual = digest;
        runs++;
    }
    return runs >= 2 ? usual : NULL;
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

static void compare_cell(row_list rows, const cell *samples, const cell *reference,
                         const struct stream *which)
{
    const char *usual = usual_digest(reference, which);
    for (size_t i = 0; usual && i < samples->count; i++) {
        row *sample = rows.items + (samples->rows[i] - rows.items);
        const char *digest = digest_of(sample, which);
        if (!row_is_ok(sample) || !*digest || text_equal(digest, usual))
            continue;
        int64_t size = strtoll(digest, NULL, 10), usual_size = strtoll(usual, NULL, 10);
        sample->status = "failed";
        sample->detail =
            arena_format("its %s differs from that of every run on %s (%s bytes, against %s)",
                         which->name, reference->first->allocator, show_count(size),
                         size == usual_size ? "as many others" : show_count(usual_size));
    }
}

void outputs_compare(row_list rows)
{
    cell_set cells = cells_group(rows);
    for (const cell_group *group = cells.groups; group < cells_end(&cells); group++) {
        for (const cell *each = group->cells;
             row_is_program(group->first) && each < group->cells + group->count; each++) {
            const cell *reference = reference_of(group, each->first->allocator);
            for (size_t i = 0; reference && i < each->count; i++)
                compare_endings(rows.items + (each->rows[i] - rows.items), reference);
            for (size_t i = 0; reference && i < LENGTH(streams); i++)
                compare_cell(rows, each, reference, &streams[i]);
        }
    }
}
