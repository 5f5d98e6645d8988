#include "profile/analyse/suppressions.h"

#include "base/pages.h"
#include "base/status.h"
#include "profile/analyse/groups.h"
#include "profile/analyse/matcher.h"

#include <errno.h>
#include <string.h>

/* A block, among those of all sources. */
typedef struct block_key {
    uint64_t source, address;
} block_key;

typedef struct suppression_job {
    memsys_profile *profile;
    memsys_suppressing what;
    memsys_stack_matches matches;
    /* The lost blocks that are suppressed, and for each 1 + the index of its rule. */
    memsys_dictionary blocks;
    MEMSYS_LIST(uint32_t) rules;
} suppression_job;

static uint32_t own_rule(const suppression_job *job, const memsys_record *record)
{
    if (job->what == MEMSYS_SUPPRESS_LOST && record->kind == MEMSYS_KIND_REACHABLE)
        return 0;
    return job->matches.items[record->stack]
        .rules[job->what == MEMSYS_SUPPRESS_MISUSE ? MEMSYS_SUBJECT_MISUSE : (int)record->kind];
}

static bool is_lost(const memsys_record *record)
{
    return record->kind == MEMSYS_KIND_LOST || record->kind == MEMSYS_KIND_INDIRECT;
}

static block_key key_of(const memsys_profile *profile, const memsys_record *record)
{
    return (block_key){profile->stacks.items[record->stack].source, record->address};
}

static void suppress_block(suppression_job *job, block_key block, uint32_t rule)
{
    if (memsys_dictionary_number(&job->blocks, &block, sizeof block) == job->rules.count)
        memsys_list_push(&job->rules, &rule);
}

static void suppress_owned_by(suppression_job *job, block_key owner, uint32_t rule)
{
    const memsys_link *links = job->profile->links.items;
    size_t first = owner.source ? job->profile->link_ends.items[owner.source - 1] : 0;
    size_t end = job->profile->link_ends.items[owner.source];
    for (size_t after = end; first < after;) {
        size_t middle = first + (after - first) / 2;
        if (links[middle].from < owner.address)
            first = middle + 1;
        else
            after = middle;
    }
    for (; first < end && links[first].from == owner.address; first++)
        suppress_block(job, (block_key){owner.source, links[first].to}, rule);
}

/* As for LeakSanitizer and Valgrind, a suppressed block is a root. */
static bool suppress_owned(suppression_job *job)
{
    const memsys_profile *profile = job->profile;
    for (size_t i = 0; profile->links.count && i < profile->records.count; i++) {
        const memsys_record *record = &profile->records.items[i];
        if (is_lost(record) && own_rule(job, record))
            suppress_block(job, key_of(profile, record), own_rule(job, record));
    }
    for (size_t i = 0; i < job->rules.count && !job->blocks.failed; i++) {
        block_key owner;
        memcpy(&owner, job->blocks.keys.items[i].bytes, sizeof owner);
        suppress_owned_by(job, owner, job->rules.items[i]);
    }
    return !job->blocks.failed && !job->rules.failed;
}

static uint32_t rule_of(const suppression_job *job, const memsys_record *record)
{
    uint32_t rule = own_rule(job, record);
    if (rule || !is_lost(record))
        return rule;
    block_key block = key_of(job->profile, record);
    uint32_t number = memsys_dictionary_find(&job->blocks, &block, sizeof block);
    return number == MEMSYS_ABSENT ? 0 : job->rules.items[number];
}

static void remove_records(const suppression_job *job, memsys_suppression *uses)
{
    memsys_profile *profile = job->profile;
    memsys_amount removed = {0};
    size_t left = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const memsys_record *record = &profile->records.items[i];
        uint32_t rule = rule_of(job, record);
        if (rule) {
            memsys_amount_add(&removed, record);
            memsys_amount_add(&uses[rule - 1].suppressed, record);
        } else {
            profile->records.items[left++] = *record;
        }
    }
    profile->records.count = left;
    profile->totals.suppressed_blocks += memsys_whole(removed.blocks);
    profile->totals.suppressed_bytes += memsys_whole(removed.bytes);
    memsys_snapshot_sum(profile);
}

static void keep_rules_for(memsys_suppressing what, memsys_rules *rules)
{
    size_t kept = 0;
    for (size_t i = 0; i < rules->rules.count; i++)
        if ((rules->rules.items[i].subjects >> MEMSYS_SUBJECT_MISUSE) ==
            (what == MEMSYS_SUPPRESS_MISUSE))
            rules->rules.items[kept++] = rules->rules.items[i];
    rules->rules.count = kept;
}

static bool list_rules(memsys_profile *profile, const memsys_rules *rules)
{
    for (size_t i = 0; i < rules->rules.count; i++) {
        memsys_excerpt name = rules->rules.items[i].name;
        uint32_t number =
            memsys_dictionary_number(&profile->texts, name.start, memsys_excerpt_length(name));
        if (profile->texts.failed)
            return false;
        memsys_list_push(&profile->suppressions,
                         &(memsys_suppression){.pattern = profile->texts.keys.items[number].bytes});
    }
    return !profile->suppressions.failed;
}

static memsys_status apply(memsys_profile *profile, memsys_suppressing what,
                           const memsys_rules *rules)
{
    size_t first = profile->suppressions.count;
    if (!list_rules(profile, rules))
        return memsys_snapshot_no_memory();
    if (!rules->rules.count || !profile->records.count)
        return MEMSYS_OK;
    memsys_status status = memsys_snapshot_resolve(profile);
    if (status != MEMSYS_OK)
        return status;
    suppression_job job = {profile, .what = what};
    if (memsys_match_stacks(profile, rules, &job.matches) && suppress_owned(&job))
        remove_records(&job, &profile->suppressions.items[first]);
    else
        status = memsys_snapshot_no_memory();
    memsys_list_free(&job.matches);
    memsys_dictionary_free(&job.blocks);
    memsys_list_free(&job.rules);
    return status;
}

memsys_status memsys_suppress(memsys_profile *profile, memsys_suppressing what, const char *text,
                              size_t length, const char *origin)
{
    memsys_rules rules = {0};
    memsys_status status =
        length ? memsys_rules_read(&rules, (memsys_excerpt){text, text + length}, origin)
               : MEMSYS_OK;
    keep_rules_for(what, &rules);
    if (status == MEMSYS_OK)
        status = apply(profile, what, &rules);
    memsys_rules_free(&rules);
    return status;
}

memsys_status memsys_profile_suppress(memsys_profile *profile, const char *text, size_t length)
{
    if (!profile || (!text && length))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "suppressing needs a profile and a text");
    return memsys_suppress(profile, MEMSYS_SUPPRESS_LIVE, text, length, "the suppressions");
}

memsys_status memsys_profile_suppress_file(memsys_profile *profile, const char *path)
{
    if (!profile || !path)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "suppressing needs a profile and a path");
    const size_t room = MEMSYS_MAX_SUPPRESSION_BYTES + 1;
    char *text = memsys_pages_map(room);
    if (!text)
        return memsys_snapshot_no_memory();
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, room, file) : 0;
    memsys_status status =
        file && !ferror(file)
            ? memsys_suppress(profile, MEMSYS_SUPPRESS_LIVE, text, length, path)
            : memsys_fail(errno == ENOENT ? MEMSYS_NOT_FOUND : MEMSYS_IO_ERROR,
                          "cannot read the suppressions in %s: %s. Check the path", path,
                          strerror(errno));
    if (file)
        fclose(file);
    memsys_pages_unmap(text, room);
    return status;
}
