#include "program/collect/misuse_part.h"

#include "profile/analyse/suppressions.h"
#include "program/collect/commands.h"

#include <stdlib.h>

static report_group stack_of(const memsys_profile *profile, size_t finding, size_t which)
{
    uint32_t stack = profile->records.items[finding * SHIM_MISUSE_STACKS + which].stack;
    return (report_group){profile, .stack = profile->stacks.items[stack]};
}

/* A library with a private copy of operator new takes its blocks straight from malloc. */
static bool is_from_private_new(const report_misuse *each)
{
    const char *maker = each->allocated.stack.allocator;
    return text_after(each->detail, "a block from malloc was given to delete") && maker &&
           text_after(maker, "operator new");
}

/* Leaves a record for each finding that counts, whose address is the finding's index. */
static void remove_suppressed(memsys_profile *profile, const report_misuse *all, size_t count,
                              text_list suppressions)
{
    profile->records.count = 0;
    for (size_t i = 0; i < count; i++) {
        memsys_record record = {.address = i,
                                .weight = all[i].count,
                                .stack = profile->records.items[i * SHIM_MISUSE_STACKS].stack};
        if (!is_from_private_new(&all[i]))
            profile->records.items[profile->records.count++] = record;
    }
    for (size_t i = 0; i < suppressions.count; i++)
        if (memsys_suppress(profile, MEMSYS_SUPPRESS_MISUSE, suppressions.items[i],
                            strlen(suppressions.items[i]), "the suppressions") != MEMSYS_OK)
            give_up("%s", memsys_last_error());
}

void misuse_add_part(program_report *report, shim_misuses found, text_list suppressions)
{
    memsys_profile *profile = found.stacks;
    report_misuse *all = arena_alloc(found.count, sizeof *all);
    for (size_t i = 0; i < found.count; i++)
        all[i] = (report_misuse){stack_of(profile, i, 0),      stack_of(profile, i, 1),
                                 stack_of(profile, i, 2),      found.items[i].kind,
                                 (double)found.items[i].count, .detail = found.items[i].detail};
    remove_suppressed(profile, all, found.count, suppressions);
    report_add_suppressions(report, profile);

    report_misuses *listed = &report->misuse;
    *listed = (report_misuses){arena_alloc(profile->records.count, sizeof *listed->items),
                               .is_measured = true, .is_incomplete = found.is_incomplete};
    intern_table places = {0};
    command_lists commands = {0};
    for (size_t i = 0; i < profile->records.count; i++) {
        size_t index = profile->records.items[i].address;
        const report_misuse *each = &all[index];
        /* By the sites, so that one bug is one finding however many tests run into it. */
        uint64_t parts[1 + 3 * SHIM_MISUSE_STACKS] = {each->kind};
        const report_group *stacks[] = {&each->at, &each->allocated, &each->freed};
        for (size_t which = 0; which < SHIM_MISUSE_STACKS; which++)
            if (report_site(stacks[which]))
                memsys_frame_place(report_site(stacks[which]), &parts[1 + 3 * which]);
        size_t number = intern_add(&places, parts, sizeof parts);
        if (number == listed->count)
            listed->items[listed->count++] = *each;
        else
            listed->items[number].count += each->count;
        commands_add(&commands, number, &listed->items[number].commands,
                     found.items[index].process);
    }
}
