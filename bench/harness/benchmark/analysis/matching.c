/* Which cell of BASE goes with which of NEW. */
#include "benchmark/analysis/judging.h"

#include "base/intern_table.h"
#include "base/quantity.h"

#include <math.h>

/* The optional columns that both sides have. One that a side lacks tells no cells apart. */
typedef struct shared_columns {
    bool scale, version, verify;
} shared_columns;

static shared_columns columns_of(const cell_set *set)
{
    shared_columns found = {0};
    for (size_t g = 0; g < set->count; g++) {
        found.scale |= !isnan(set->groups[g].first->scale);
        found.version |= set->groups[g].first->workload_version != NOT_MEASURED;
        found.verify |= set->groups[g].first->verify != NOT_MEASURED;
    }
    return found;
}

/* Without `columns`, the key leaves out the settings. */
static void make_key(key *name, const row *sample, const shared_columns *columns)
{
    name->length = 0;
    key_add_text(name, sample->workload);
    key_add_text(name, sample->allocator);
    key_add_text(name, sample->mode);
    key_add_text(name, sample->pass);
    key_add_number(name, sample->threads);
    if (!columns)
        return;
    double scale = columns->scale && !isnan(sample->scale) ? sample->scale : -1;
    key_add_text(name, sample->params);
    key_add_text(name, sample->timer);
    key_add_text(name, row_placement(sample));
    key_add(name, &scale, sizeof scale);
    key_add_number(name, columns->version ? sample->workload_version : 0);
    key_add_number(name, columns->verify ? sample->verify : 0);
}

static void note_change(text_list *changes, const char *what, const char *from, const char *to)
{
    if (!text_equal(from, to))
        text_list_format(changes, "%s changed from %s to %s", what, *from ? from : "none",
                         *to ? to : "none");
}

static void note_number_change(text_list *changes, const char *what, double from, double to)
{
    if (!isnan(from) && !isnan(to))
        note_change(changes, what, arena_format("%.15g", from), arena_format("%.15g", to));
}

/* The parameters of `own` that `other` does not have with the same value. */
static const char *own_parameters(const char *own, const char *other)
{
    text_list words = text_split(own, ':'), others = text_split(other, ':'), kept = {0};
    intern_table known = {0};
    for (size_t i = 0; i < others.count; i++)
        intern_add_text(&known, others.items[i]);
    for (size_t i = 0; i < words.count; i++)
        if (intern_find(&known, words.items[i], strlen(words.items[i])) == INTERN_ABSENT)
            text_list_add(&kept, words.items[i]);
    return text_join(kept, ":");
}

static const char *what_changed(const row *before, const row *after)
{
    text_list changes = {0};
    note_number_change(&changes, "workload version", row_number(before->workload_version),
                       row_number(after->workload_version));
    note_change(&changes, "parameters", own_parameters(before->params, after->params),
                own_parameters(after->params, before->params));
    note_number_change(&changes, "scale", before->scale, after->scale);
    note_change(&changes, "timer", before->timer, after->timer);
    note_change(&changes, "placement", row_placement(before), row_placement(after));
    note_number_change(&changes, "verify", row_number(before->verify), row_number(after->verify));
    return changes.count ? text_join(changes, "; ") : "the settings changed";
}

/* From the first that is not empty, which is kept. */
static bool differs(const char **first, const char *own)
{
    *first = **first ? *first : own;
    return *own && !text_equal(*first, own);
}

static const char *unlike(const char *what, const char *first, bool in_new, const char *other)
{
    return arena_format("different %s (%s%s; %s%s)", what, in_new ? "BASE: " : "", first,
                        in_new ? "NEW: " : "", other);
}

const char *judging_other_machine(const judgement *item, bool for_memory)
{
    const char *model = "", *mode = "";
    int64_t page = NOT_MEASURED;
    const cell *sides[] = {item->before, item->after};
    for (size_t s = 0; s < LENGTH(sides); s++) {
        for (size_t i = 0; i < sides[s]->count; i++) {
            const row *own = sides[s]->rows[i];
            if (!for_memory && differs(&model, own->cpu_model))
                return unlike("CPU models", model, s, own->cpu_model);
            if (differs(&mode, own->thp_mode))
                return unlike("huge-page modes", mode, s, own->thp_mode);
            page = page > 0 ? page : own->page_size;
            if (own->page_size > 0 && own->page_size != page)
                return unlike("page sizes", show_bytes((double)page), s,
                              show_bytes((double)own->page_size));
        }
    }
    return NULL;
}

static judgement *judgements_of(const cell_set *set, bool after, size_t *count)
{
    judgement *items = NULL;
    for (const cell_group *group = set->groups; group < set->groups + set->count; group++) {
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            judgement item = {.title = group->title,
                              .first = each->first,
                              .checks = arena_alloc(1, sizeof(check))};
            item.verdict = after ? VERDICT_ADDED : VERDICT_MISSING;
            *(after ? &item.after : &item.before) = each;
            *(after ? &item.after_group : &item.before_group) = group;
            ARENA_APPEND(items, *count, item);
        }
    }
    return items;
}

/* Gives each unmatched cell of NEW at most one unmatched cell of BASE with its key, which is then
 * struck off. */
static void match(comparison *whole, judgement *old, size_t old_count,
                  const shared_columns *columns)
{
    intern_table keys = {0};
    key name = {0};
    /* For each key, a chain of the cells that wait under it, as indexes plus one. */
    size_t *heads = arena_alloc(old_count, sizeof *heads);
    size_t *links = arena_alloc(old_count, sizeof *links);
    for (size_t i = old_count; i-- > 0;) {
        if (!old[i].before)
            continue;
        make_key(&name, old[i].first, columns);
        size_t *head = &heads[intern_add(&keys, name.bytes, name.length)];
        links[i] = *head;
        *head = i + 1;
    }
    for (judgement *item = whole->cells; item < whole->cells + whole->count; item++) {
        make_key(&name, item->first, columns);
        size_t number = intern_find(&keys, name.bytes, name.length);
        if (item->before || number == INTERN_ABSENT || heads[number] == 0)
            continue;
        judgement *partner = &old[heads[number] - 1];
        heads[number] = links[heads[number] - 1];
        item->before = partner->before;
        item->before_group = partner->before_group;
        partner->before = NULL;
        item->reason = columns ? judging_other_work(&whole->rules, item)
                               : what_changed(partner->first, item->first);
        item->verdict = item->reason ? VERDICT_NOT_COMPARABLE : VERDICT_NOT_TIMED;
    }
}

void judging_match(comparison *whole)
{
    shared_columns before = columns_of(whole->before), after = columns_of(whole->after);
    shared_columns both = {before.scale && after.scale, before.version && after.version,
                           before.verify && after.verify};
    size_t old_count = 0;
    judgement *old = judgements_of(whole->before, false, &old_count);
    whole->cells = judgements_of(whole->after, true, &whole->count);
    match(whole, old, old_count, &both);
    match(whole, old, old_count, NULL);
    for (size_t i = 0; i < old_count; i++) {
        old[i].reason = "in BASE, but not in NEW";
        if (old[i].before)
            ARENA_APPEND(whole->cells, whole->count, old[i]);
    }
}
