#include "program/collect/outside.h"

#include "base/json_table.h"
#include "base/quantity.h"
#include "program/collect/invocation.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_HIDDEN = 100, TRIES = 5 };
/* A process of several threads is also missed while the last of them gives its memory back. */
static const double LONGEST_MISS_SECONDS = 5;

/* As in a memory_mapping. */
typedef struct amount {
    double whole, share, shared_huge;
} amount;

typedef struct split {
    amount parts[RESIDENT_PARTS], swapped;
    uint64_t stack_end; /* of the first thread; it moves when the process starts another program */
    bool has_shim;
} split;

typedef struct outside_process {
    uint32_t life; /* numbers each program that a process runs; 0 while it is not counted */
    double read_seconds, cpu_seconds;
    split now;
} outside_process;

typedef struct outside_hidden {
    pid_t id;
    char name[32];
    memory_reading why;
} outside_hidden;

/* The mappings come in order, and some are known by the one before. */
typedef struct walk {
    split *found;
    char below[PATH_MAX]; /* its name */
    /* The end of the first module's data, which the program's zeroed data follows. After a
     * library's, the kernel may have joined other memory to that. */
    uint64_t data_end;
} walk;

static resident_part part_of(const walk *state, const memory_mapping *mapping)
{
    const char *name = mapping->name;
    if (mapping->is_shared)
        return text_after(name, "/memfd:" SHIM_NAME_START) ? RESIDENT_MEMSYS : RESIDENT_SHARED;
    if (mapping->is_stack)
        return RESIDENT_STACKS;
    if (text_equal(name, "[heap]"))
        return RESIDENT_HEAP;
    if (text_after(name, "/anon_hugepage") || text_equal(name, "/dev/zero"))
        return RESIDENT_ANONYMOUS;
    return mapping->is_file || text_equal(name, "[vdso]") || mapping->start == state->data_end
               ? RESIDENT_FILES
               : RESIDENT_ANONYMOUS;
}

static void add_amount(amount *sum, amount more, double factor)
{
    sum->whole += round(factor * more.whole);
    sum->share += round(factor * more.share);
    sum->shared_huge += round(factor * more.shared_huge);
}

static void add_mapping(const memory_mapping *mapping, void *context)
{
    walk *state = context;
    split *found = state->found;
    resident_part part = part_of(state, mapping);
    amount all = {(double)mapping->resident, (double)mapping->share, (double)mapping->shared_huge};
    add_amount(&found->parts[part], all, 1);
    /* A module's data follows its code. In any other file, written pages are the program's copies.
     */
    bool is_of_module = mapping->is_file && text_equal(mapping->name, state->below);
    if (part == RESIDENT_FILES && mapping->is_file && !is_of_module && mapping->anonymous) {
        add_amount(&found->parts[RESIDENT_ANONYMOUS], all, (double)mapping->anonymous / all.whole);
        add_amount(&found->parts[RESIDENT_FILES], all, -(double)mapping->anonymous / all.whole);
    }
    if (is_of_module && (!state->data_end || state->data_end == mapping->start))
        state->data_end = mapping->end;
    snprintf(state->below, sizeof state->below, "%s", mapping->name);
    add_amount(&found->swapped,
               (amount){(double)mapping->swapped, (double)mapping->swapped_share, 0}, 1);
    if (text_equal(mapping->name, "[stack]"))
        found->stack_end = mapping->end;
    found->has_shim |= text_after(basename(mapping->name), SHIM_FILE) != NULL;
}

static memory_reading read_split(pid_t id, split *found)
{
    process_memory memory;
    memory_reading reading = MEMORY_MISSED;
    for (int tries = 0; reading == MEMORY_MISSED && tries < TRIES; tries++) {
        *found = (split){0};
        reading = memory_visit(id, MEMORY_AMOUNTS, add_mapping, &(walk){.found = found}, &memory);
    }
    if (reading != MEMORY_READ)
        return reading;
    /* A shared mapping can also be of a file on disk, and only the kernel's counters tell. */
    amount shared = found->parts[RESIDENT_SHARED];
    double most = (double)(memory.shared + memory.huge) - found->parts[RESIDENT_MEMSYS].whole;
    double on_disk = shared.whole > 0 ? fmax(1 - fmax(most, 0) / shared.whole, 0) : 0;
    add_amount(&found->parts[RESIDENT_FILES], shared, on_disk);
    add_amount(&found->parts[RESIDENT_SHARED], shared, -on_disk);
    return reading;
}

static bool is_told_apart(resident_part part)
{
    return part == RESIDENT_HEAP || part == RESIDENT_ANONYMOUS || part == RESIDENT_STACKS ||
           part == RESIDENT_SHARED || part == RESIDENT_FILES;
}

/* A young worker that touches more and more of what it shares does not grow itself. */
static void tell_observer(const outside *all, const outside_process *process, bool has_ended)
{
    static const resident_part own[] = {RESIDENT_HEAP, RESIDENT_ANONYMOUS, RESIDENT_STACKS};
    resident_split its = {.is_made = true};
    stack_totals_process_state state = {.slot = process->life,
                                        .has_ended = has_ended,
                                        .anonymous_bytes = process->now.swapped.share,
                                        .cpu_seconds = process->cpu_seconds,
                                        .is_from_outside = true,
                                        .split = &its};
    for (size_t i = 0; i < LENGTH(own); i++)
        state.anonymous_bytes += its.parts[own[i]] = process->now.parts[own[i]].whole;
    if (process->life && all->observer)
        all->observer(&state, all->observer_context);
}

static void end_life(const outside *all, outside_process *process)
{
    tell_observer(all, process, true);
    process->life = 0;
}

static void note_hidden(outside *all, pid_t id, memory_reading why)
{
    outside_hidden added = {id, .why = why};
    for (size_t i = 0; i < all->hidden.count; i++)
        if (all->hidden.items[i].id == id || i + 1 == MOST_HIDDEN)
            return;
    tree_name(id, added.name, sizeof added.name);
    require_memory(memsys_list_push(&all->hidden, &added));
}

/* A child that lives between two looks shows only in the time that its parent has reaped. */
static void note_cpu_time(outside *all, const tree_member *member, outside_process *process)
{
    double seconds =
        (double)(tree_cpu_ns(member->id) + member->reaped.user_ns + member->reaped.system_ns) /
        SECOND;
    if (all->seconds > 0)
        all->cpu_seconds += fmax(seconds - process->cpu_seconds, 0);
    process->cpu_seconds = fmax(seconds, process->cpu_seconds);
}

/* We may descend from the root ourselves. And an exec has the records without the shim. */
static bool is_ours(pid_t id, const split *found)
{
    return id == getpid() || (found->parts[RESIDENT_MEMSYS].whole > 0 && !found->has_shim);
}

static void note_reading(outside *all, const tree_member *member, outside_process *process,
                         memory_reading reading, const split *found)
{
    if (reading == MEMORY_MISSED && all->seconds - process->read_seconds < LONGEST_MISS_SECONDS)
        return;
    if (reading == MEMORY_MISSED || reading == MEMORY_HIDDEN)
        note_hidden(all, member->id, reading);
    if (reading != MEMORY_READ || is_ours(member->id, found)) {
        end_life(all, process);
        return;
    }
    if (found->stack_end != process->now.stack_end)
        end_life(all, process);
    if (!process->life)
        process->life = ++all->lives;
    process->now = *found;
    process->read_seconds = all->seconds;
    note_cpu_time(all, member, process);
    tell_observer(all, process, false);
}

/* Shares add up to each page once, unless outsiders have it too, as they have libc's. So a part
 * counts as no less than one process has of it, and a lone process comes to its RSS. */
static double sum_once(const outside *all, resident_part part)
{
    double shares = 0, shared_huge = 0, most = 0;
    for (size_t i = 0; i < all->processes.count; i++) {
        const outside_process *process = &all->processes.items[i];
        amount each = part == RESIDENT_NO_PART ? process->now.swapped : process->now.parts[part];
        if (!process->life)
            continue;
        shares += each.share;
        shared_huge = fmax(shared_huge, each.shared_huge);
        most = fmax(most, each.whole);
    }
    return fmax(shares + shared_huge, most);
}

static bool is_same(const tree_member *one, const tree_member *other)
{
    return one->id == other->id && one->start == other->start;
}

/* Those that are left keep their order, and the new ones come after them. */
static void replace_members(outside *all, tree later)
{
    size_t left = 0;
    for (size_t i = 0; i < all->processes.count; i++) {
        if (left < later.count && is_same(&all->members.members[i], &later.members[left]))
            all->processes.items[left++] = all->processes.items[i];
        else
            end_life(all, &all->processes.items[i]);
    }
    all->processes.count = left;
    while (all->processes.count < later.count)
        require_memory(
            memsys_list_push(&all->processes, &(outside_process){.read_seconds = all->seconds}));
    free(all->members.members);
    all->members = later;
}

/* Returns how the root was read. */
static memory_reading look(outside *all, double seconds)
{
    split found;
    /* The root is read first, so that the list proves that its id was still its own. */
    memory_reading root = read_split(all->members.members->id, &found);
    tree later = tree_follow(&all->members);
    if (root == MEMORY_ENDED || !later.count || !is_same(later.members, all->members.members)) {
        free(later.members);
        return MEMORY_ENDED;
    }
    all->seconds = seconds;
    all->missed_root = root == MEMORY_MISSED;
    replace_members(all, later);
    for (size_t i = 0; i < later.count; i++)
        note_reading(all, &later.members[i], &all->processes.items[i],
                     i ? read_split(later.members[i].id, &found) : root, &found);
    all->parts.is_measured = true;
    for (resident_part part = 0; part < RESIDENT_PARTS; part++) {
        double bytes = sum_once(all, part);
        all->parts.of[part] = is_told_apart(part) || bytes > 0 ? bytes : (double)NAN;
    }
    all->swapped = sum_once(all, RESIDENT_NO_PART);
    return root;
}

static const char *explain(memory_reading reading)
{
    return reading == MEMORY_HIDDEN
               ? "it is another user's, or hides its memory; ask as that user, or as root"
           : reading == MEMORY_MISSED
               ? "its threads end before its memory can be read through one; try again"
               : "it has ended, or is a thread of the kernel";
}

bool outside_open(outside *all, pid_t id, problem *error)
{
    all->members = tree_of_one(id);
    if (!all->members.count)
        return problem_set(error, "there is no such process");
    memory_reading reading = look(all, 0);
    return reading == MEMORY_READ || problem_set(error, "%s", explain(reading));
}

bool outside_look(outside *all, double seconds)
{
    return look(all, seconds) != MEMORY_ENDED;
}

void outside_fill(const outside *all, program_report *report)
{
    shim_counts *counts = &report->counts;
#define X(name) counts->total.name = JSON_UNKNOWN;
    SHIM_FIGURES(X)
#undef X
    for (size_t i = 0; i < all->processes.count; i++) {
        const tree_member *member = &all->members.members[i];
        const outside_process *process = &all->processes.items[i];
        if (!process->life)
            continue;
        shim_process listed = {member->id, member->parent, invocation_arguments(member->id),
                               .ending = SHIM_RUNNING, .figures = counts->total};
        for (size_t part = 0; part < RESIDENT_PARTS; part++)
            listed.resident += (int64_t)process->now.parts[part].whole;
        ARENA_APPEND(counts->processes, counts->process_count, listed);
    }
    for (size_t i = 0; i < all->hidden.count; i++) {
        const outside_hidden *each = &all->hidden.items[i];
        ARENA_APPEND(counts->unseen, counts->unseen_count,
                     (shim_unseen){each->id, arena_format("%s", each->name), explain(each->why)});
    }
    report->resident = (report_resident){.is_measured = true,
                                         .seconds = all->seconds,
                                         .bytes = report_parts_sum(&all->parts),
                                         .swapped = all->swapped,
                                         .parts = all->parts};
}

void outside_close(outside *all)
{
    free(all->members.members);
    memsys_list_free(&all->processes);
    memsys_list_free(&all->hidden);
}
