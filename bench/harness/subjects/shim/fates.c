/* Holds the processes that were started against those that reported, and finds how each ended.
 *
 * Launches, slots and endings all name a pid, which the kernel reuses. So the events of each pid
 * are read in their order. The clock is the number of slots that had been taken. */
#include "process/tracer.h"
#include "subjects/shim/session.h"

#include "base/quantity.h"

#include <signal.h>
#include <stdlib.h>

typedef struct event {
    pid_t pid;
    uint32_t time;
    enum { LAUNCH, TRACED_LAUNCH, ENDING, START, FORK } kind; /* in their order at one time */
    uint32_t index; /* among the launches, endings or slots */
} event;

typedef struct matching {
    const shim_session *session;
    pid_t expected;
    shim_counts *counts;
    session_fate *fates;
    event *events;
    size_t count;
    /* A process in a pid namespace of its own reports under another id than its parent sees. */
    size_t renamed;

    /* Of the pid at hand. */
    const event *slot, *launch; /* the image that runs, or the launch that none has followed yet */
    bool has_reported;
} matching;

static int in_order(const void *one, const void *other)
{
    const event *a = one;
    const event *b = other;
    return a->pid != b->pid     ? (a->pid > b->pid) - (a->pid < b->pid)
           : a->time != b->time ? (a->time > b->time) - (a->time < b->time)
           : a->kind != b->kind ? (a->kind > b->kind) - (a->kind < b->kind)
                                : (a->index > b->index) - (a->index < b->index);
}

static void add_event(matching *all, event one)
{
    if (one.pid)
        ARENA_APPEND(all->events, all->count, one);
}

static void gather(matching *all, uint32_t slots)
{
    const segment_header *header = all->session->header;
    for (uint32_t i = 0; i < slots; i++) {
        pid_t retired = session_retired_as(all->session, i);
        const segment_process *slot = retired ? NULL : session_read_slot(all->session, i);
        bool is_forked = slot ? slot->is_forked : retired < 0;
        all->renamed += slot && slot->pid && !slot->parent;
        add_event(all, (event){slot ? slot->pid : abs(retired), i, is_forked ? FORK : START, i});
    }
    uint32_t launches = __atomic_load_n(&header->launches, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < launches && i < SEGMENT_MAX_LAUNCHES; i++)
        add_event(
            all,
            (event){header->launch[i].pid, header->launch[i].processes_before,
                    header->launch[i].obstacle == SEGMENT_SEEN_BY_FOLLOWER ? TRACED_LAUNCH : LAUNCH,
                    i});
    if (launches > SEGMENT_MAX_LAUNCHES)
        session_add_unseen(all->counts, 0, "a later child",
                           arena_format("only the first %s programs that are started are followed; "
                                        "run a part of the job",
                                        show_count(SEGMENT_MAX_LAUNCHES)));
    uint32_t endings = __atomic_load_n(&header->endings, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < endings && i < SEGMENT_MAX_ENDINGS; i++)
        add_event(all, (event){(pid_t)header->ending[i].pid, header->ending[i].processes_before,
                               ENDING, i});
    if (all->count)
        qsort(all->events, all->count, sizeof *all->events, in_order);
}

static const char *launched_program(const matching *all)
{
    const segment_launch *launch = &all->session->header->launch[all->launch->index];
    return arena_copy(launch->program, sizeof launch->program - 1);
}

/* No image has followed the launch. */
static void give_up_on_launch(matching *all, bool may_be_running)
{
    static const char *const causes[SEGMENT_OBSTACLES] = {
        [SEGMENT_SANDBOX] =
            "it began inside a seccomp sandbox, where the shim makes no system call; "
            "run the program with the sandbox off",
        [SEGMENT_OTHER_USER] = "it was started as another user, who may not open the harness's "
                               "memory; start exec as that user",
        [SEGMENT_OTHER_ROOT] =
            "it was started where the shim's file or the harness's /proc cannot be "
            "read, as in a chroot; start exec there",
        [SEGMENT_OTHER_SESSION] = "it was started with another value of " SEGMENT_VARIABLE
                                  ", as under a second exec; run that one alone"};
    if (!all->launch)
        return;
    pid_t pid = all->launch->pid;
    const char *program = launched_program(all);
    const char *cause =
        causes[all->session->header->launch[all->launch->index].obstacle % SEGMENT_OBSTACLES];
    session_add_unseen(all->counts, pid, program,
                       cause ? cause
                       : may_be_running && session_is_running(pid)
                           ? "it is still running, and has not come under the shim"
                           : session_explain_absence(program));
    all->launch = NULL;
}

static void replace_image(matching *all)
{
    if (all->slot)
        all->fates[all->slot->index].is_replaced = true;
    all->slot = NULL;
}

static const char *name_at_hand(const matching *all)
{
    if (all->launch)
        return launched_program(all);
    if (!all->slot || session_retired_as(all->session, all->slot->index))
        return "a child";
    return arena_format("%s", session_read_slot(all->session, all->slot->index)->command);
}

/* A program may kill a helper, so SIGKILL is a crash only for lack of memory. */
static void note_if_crash(const matching *all, pid_t pid, int signal_number)
{
    bool is_starved =
        signal_number == SIGKILL && tracer_count_oom_kills() > all->session->oom_kills;
    process_outcome outcome = {PROCESS_SIGNALLED, .code = signal_number};
    if (pid != all->expected && (is_starved || ending_is_crash(signal_number)))
        session_add_problem(all->counts, SHIM_CRASH, pid, name_at_hand(all),
                            arena_format("was %s%s", ending_describe(&outcome),
                                         is_starved ? ", as memory ran out" : ""));
}

static void note_ending(matching *all, const event *end)
{
    segment_ending ending = all->session->header->ending[end->index];
    bool is_known = all->slot || all->launch;
    if (ending.witness == SEGMENT_BY_ITSELF) {
        all->has_reported = true;
        return;
    }
    if (is_known || ending.witness == SEGMENT_BY_PARENT)
        note_if_crash(all, end->pid, (int)ending.signal);
    if (all->slot)
        all->fates[all->slot->index].was_reaped = true;
    /* A child can be killed before it has run at all. */
    bool is_silent = !all->has_reported && ending.witness == SEGMENT_BY_PARENT && !ending.signal;
    if (is_silent && all->renamed)
        all->renamed--;
    else if (is_silent)
        session_add_unseen(all->counts, end->pid, "a child",
                           "it was started and ended by bare system calls, and never reported; "
                           "start it with fork or posix_spawn");
    give_up_on_launch(all, false);
    all->slot = NULL;
}

static void follow(matching *all, const event *next)
{
    if (next->kind == ENDING) {
        note_ending(all, next);
        return;
    }
    if (next->kind == TRACED_LAUNCH && all->launch)
        return;
    bool is_launch = next->kind == LAUNCH || next->kind == TRACED_LAUNCH;
    all->has_reported = true;
    if (next->kind != START)
        give_up_on_launch(all, false);
    if (next->kind != FORK)
        replace_image(all);
    all->launch = is_launch ? next : NULL;
    all->slot = is_launch ? NULL : next;
}

const session_fate *session_find_fates(const shim_session *session, uint32_t slots, pid_t expected,
                                       shim_counts *counts)
{
    matching all = {session, expected, counts, .fates = arena_alloc(slots + 1, sizeof *all.fates)};
    gather(&all, slots);
    for (size_t i = 0; i < all.count; i++) {
        follow(&all, &all.events[i]);
        if (i + 1 < all.count && all.events[i + 1].pid == all.events[i].pid)
            continue;
        give_up_on_launch(&all, true);
        all.slot = NULL;
        all.has_reported = false;
    }
    return all.fates;
}
