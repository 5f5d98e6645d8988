#include "benchmark/analysis/allocator_builds.h"

#include "base/intern_table.h"
#include "base/text.h"

/* A row is held against so many builds of its label, which keeps the work linear. */
enum { MOST_COMPARED = 64 };

typedef struct label_builds {
    const row **builds; /* the first row of each */
    size_t count, last_number;
} label_builds;

static bool may_agree(const char *one, const char *other)
{
    return !*one || !*other || text_equal(one, other);
}

/* A column that a file lacks tells no builds apart. Tuning is known wherever the name is. */
static bool is_same_build(const row *one, const row *other)
{
    if (*one->allocator_name && *other->allocator_name &&
        !text_equal(one->allocator_env, other->allocator_env))
        return false;
    if (*one->allocator_digest && *other->allocator_digest)
        return text_equal(one->allocator_digest, other->allocator_digest);
    return may_agree(one->allocator_name, other->allocator_name) &&
           may_agree(one->allocator_version, other->allocator_version) &&
           may_agree(one->allocator_file, other->allocator_file);
}

static const char *describe_build(const row *sample)
{
    const char *const facts[] = {sample->allocator_file, sample->allocator_version,
                                 sample->allocator_digest, sample->allocator_env};
    text_list parts = {0};
    for (size_t i = 0; i < LENGTH(facts); i++)
        if (*facts[i])
            text_list_format(&parts, "%.200s", facts[i]);
    return arena_format("that of %.60s (%s)", sample->run_id, text_join(parts, ", "));
}

static const char *label_for(const row *sample, label_builds *known, const intern_table *taken,
                             label_clashes *clashes)
{
    for (size_t i = 0; i < known->count && i < MOST_COMPARED; i++)
        if (is_same_build(known->builds[i], sample))
            return known->builds[i]->allocator;
    ARENA_APPEND(known->builds, known->count, sample);
    if (known->count == 1)
        return sample->allocator;
    const char *label;
    do
        label = arena_format("%s#%zu", sample->allocator, ++known->last_number + 1);
    while (intern_find(taken, label, strlen(label)) != INTERN_ABSENT);
    const char *account =
        arena_format("the label '%s' stands for different builds: %s and %s", sample->allocator,
                     describe_build(known->builds[0]), describe_build(sample));
    ARENA_APPEND(clashes->items, clashes->count, (label_clash){sample->allocator, label, account});
    return label;
}

label_clashes allocator_builds_separate(row_list rows)
{
    intern_table labels = {0}, descriptions = {0};
    for (size_t i = 0; i < rows.count; i++)
        intern_add_text(&labels, rows.items[i].allocator);
    label_builds *known = arena_alloc(labels.count, sizeof *known);
    label_clashes clashes = {0};
    text_list given = {0}; /* the label for each distinct description */
    key name = {0};
    for (row *each = rows.items; each < rows.items + rows.count; each++) {
        const char *const facts[] = {each->allocator,      each->allocator_name,
                                     each->allocator_file, each->allocator_version,
                                     each->allocator_env,  each->allocator_digest};
        name.length = 0;
        for (size_t i = 0; i < LENGTH(facts); i++)
            key_add_text(&name, facts[i]);
        size_t place = intern_add(&descriptions, name.bytes, name.length);
        if (place >= given.count)
            text_list_add(&given, label_for(each, &known[intern_add_text(&labels, each->allocator)],
                                            &labels, &clashes));
        each->allocator = given.items[place];
    }
    return clashes;
}
