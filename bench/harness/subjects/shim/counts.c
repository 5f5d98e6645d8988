/* From the area's slots to the figures of each process, and their sum. */
#include "base/system_file.h"
#include "profile/scan/scan.h"
#include "subjects/shim/session.h"

#include <fcntl.h>
#include <unistd.h>

enum { PID_LIMIT = 1 << 22 }; /* the kernel's */
enum { ALWAYS_LISTED = 100 }; /* slots */
enum { FIRST_PAUSE_US = 1000, LONGEST_PAUSE_US = 600000 };

static int64_t balance_of(const memsys_hot_state *hot)
{
    return (int64_t)(hot->taken - hot->returned - hot->inline_frees);
}

/* Records are handed out in order, and all but a spare have had an owner. */
static void sum_threads(const shim_session *session, const area_process *slot, shim_figures *sum)
{
    static memsys_thread record;
    memsys_counts counts = {0};
    uint64_t balance = 0;
    uint64_t last_serial = slot->first_serial;
    for (size_t chunk = 0; chunk < AREA_CHUNKS && slot->chunks[chunk]; chunk++) {
        for (size_t i = 0; i < area_chunk_records(chunk); i++) {
            session_read(session, slot->chunks[chunk] + i * sizeof record, &record,
                         offsetof(memsys_thread, tags));
            if (!record.serial && (chunk || i))
                break;
            memsys_counts_gather(&record, &counts);
            balance += (uint64_t)balance_of(&record.hot);
            last_serial = record.serial > last_serial ? record.serial : last_serial;
        }
    }
    *sum =
        (shim_figures){.allocs = (int64_t)counts.allocs,
                       .frees = (int64_t)counts.frees,
                       .reallocs = (int64_t)counts.reallocs,
                       .failed = (int64_t)counts.failed,
                       .bytes_requested = (int64_t)(counts.bytes_allocated + slot->bytes_carried),
                       .threads = (int64_t)(last_serial - slot->first_serial + 1)};
    /* The balance also holds the slow calls that were in flight when the process ended. */
    sum->live_blocks = (int64_t)(session->request.stats ? counts.allocs - counts.frees : balance);
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        sum->sizes[bucket] = (int64_t)counts.sizes[bucket];
}

static shim_figures figures_of(const shim_session *session, const area_process *slot,
                               shim_ending ending)
{
    shim_figures figures;
    sum_threads(session, slot, &figures);
    figures.inherited_frees = (int64_t)slot->inherited_frees;
    figures.live_bytes = slot->live_bytes;
    figures.peak_bytes = slot->peak_bytes;
    for (const area_kept *kept = slot->kept; kept < slot->kept + slot->kept_count; kept++) {
        figures.runtime_blocks += kept->address != 0;
        figures.live_bytes -= kept->address ? (int64_t)kept->usable : 0;
    }
    figures.frees += figures.runtime_blocks;
    figures.live_blocks -= figures.runtime_blocks;
    if (ending == SHIM_REPLACED) {
        figures.blocks_at_exec = figures.live_blocks;
        figures.live_blocks = figures.live_bytes = 0;
    }
    return figures;
}

static void add_figures(shim_figures *sum, const shim_figures *more)
{
#define X(name) sum->name += more->name;
    SHIM_FIGURES(X)
    X(live_bytes)
#undef X
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        sum->sizes[bucket] += more->sizes[bucket];
    sum->peak_bytes = more->peak_bytes > sum->peak_bytes ? more->peak_bytes : sum->peak_bytes;
}

static void give_back(const shim_session *session, uint64_t offset, uint64_t size)
{
    if (offset)
        fallocate(session->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)area_whole_units(size));
}

void session_retire(shim_session *session, uint32_t index, bool is_replaced)
{
    const area_process *slot = session_read_slot(session, index);
    if (!slot->has_exited && !is_replaced)
        return; /* it may only be hidden from us */
    give_back(session, slot->store, slot->store_size);
    __auto_type retired = &session->retired;
    if (index < ALWAYS_LISTED || slot->pid == session->expected || slot->standing != AREA_COUNTED ||
        slot->lacked_room || slot->is_bypassed ||
        (index >= retired->count && !memsys_list_append(retired, NULL, index + 1 - retired->count)))
        return;
    shim_figures figures =
        figures_of(session, slot, slot->has_exited ? SHIM_EXITED : SHIM_REPLACED);
    add_figures(&session->retired_total, &figures);
    session->retired_count++;
    retired->items[index] = slot->is_forked ? -slot->pid : slot->pid;
    for (size_t chunk = 0; chunk < AREA_CHUNKS; chunk++)
        give_back(session, slot->chunks[chunk], area_chunk_records(chunk) * sizeof(memsys_thread));
    give_back(session, area_slot_offset(index), sizeof *slot);
}

static pid_t retired_as(const shim_session *session, uint32_t index)
{
    return index < session->retired.count ? session->retired.items[index] : 0;
}

/* A zombie has ended, though its pid is still taken. */
static bool is_running(pid_t pid)
{
    const char *name_end = strrchr(system_file_read(arena_format("/proc/%d/stat", (int)pid)), ')');
    return name_end && name_end[1] && !strchr("ZX", name_end[2]);
}

static text_list command_of(const area_process *slot)
{
    text_list words = {0};
    for (const char *word = slot->command; word < slot->command + slot->command_size;
         word += strlen(word) + 1)
        text_list_add(&words, arena_format("%s", word));
    if (!words.count)
        text_list_add(&words, "");
    return words;
}

/* For each pid, from the slots and launches of the whole area. */
typedef struct pid_history {
    uint32_t last_start; /* 1 + the last slot that is no fork, or 0 */
    uint32_t last_exec;  /* 1 + the slots there were at the last launch, or 0 */
} pid_history;

static pid_history *history_of(pid_history *histories, pid_t pid)
{
    return &histories[(uint32_t)pid % PID_LIMIT];
}

static void add_unseen(shim_counts *counts, pid_t pid, const char *program, const char *cause)
{
    ARENA_APPEND(counts->unseen, counts->unseen_count, (shim_unseen){pid, program, cause});
}

static void find_unseen_launches(const shim_session *session, pid_history *histories,
                                 shim_counts *counts)
{
    uint32_t launches = __atomic_load_n(&session->header->launches, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < launches && i < AREA_MAX_LAUNCHES; i++) {
        area_launch launch = session->header->launch[i];
        if (!launch.pid)
            continue;
        pid_history *history = history_of(histories, launch.pid);
        history->last_exec = launch.processes_before + 1;
        if (history->last_start > launch.processes_before)
            continue;
        const char *program = arena_copy(launch.program, sizeof launch.program - 1);
        add_unseen(counts, launch.pid, program,
                   launch.is_sandboxed
                       ? "it began inside a seccomp sandbox, where the shim makes no system "
                         "call; run the program with the sandbox off"
                   : is_running(launch.pid) ? "it is still running, and has not come under the shim"
                                            : session_explain_absence(program));
    }
}

static const char *cause_of(const area_process *slot)
{
    if (slot->standing == AREA_OWN_ALLOCATOR)
        return arena_format("it has its own allocator, as %s defines malloc; link or start it "
                            "without that, and choose one with --allocator",
                            slot->detail);
    return slot->standing == AREA_FAILED ? arena_format("%s", slot->detail)
                                         : "it ended while the allocator was being loaded";
}

static void add_process(const shim_session *session, uint32_t index, const area_process *slot,
                        const pid_history *history, shim_counts *counts)
{
    bool was_replaced = history->last_start > index + 1 || history->last_exec > index + 1;
    shim_ending ending = slot->has_exited        ? SHIM_EXITED
                         : was_replaced          ? SHIM_REPLACED
                         : is_running(slot->pid) ? SHIM_RUNNING
                                                 : SHIM_CUT_SHORT;
    shim_process process = {
        .pid = slot->pid,
        .parent = slot->parent,
        .command = command_of(slot),
        .is_forked = slot->is_forked,
        .ending = ending,
        .found_kept = slot->found_kept,
        .is_sandboxed = slot->is_sandboxed,
        .unscanned = slot->scan == MEMSYS_SCAN_DONE ? NULL : memsys_scan_explain(slot->scan),
        .figures = figures_of(session, slot, ending),
        .slot = index};
    add_figures(&counts->total, &process.figures);
    ARENA_APPEND(counts->processes, counts->process_count, process);
}

static bool took_effect(const shim_session *session, const shim_counts *counts, pid_t expected,
                        problem *error)
{
    const char *program = session->program ? session->program : "the program";
    const char *cause = NULL;
    for (size_t i = 0; i < counts->unseen_count && !cause; i++) {
        if (counts->unseen[i].pid == expected) {
            program = counts->unseen[i].program;
            cause = counts->unseen[i].cause;
        }
    }
    for (size_t i = 0; i < counts->process_count && !cause; i++)
        if (counts->processes[i].pid == expected)
            return true;
    return problem_set(error, "the shim did not take effect in %s: %s", text_printable(program),
                       text_printable(cause ? cause : session_explain_absence(program)));
}

static bool read_once(shim_session *session, shim_counts *counts, problem *error)
{
    *counts =
        (shim_counts){.total = session->retired_total, .unlisted_count = session->retired_count};
    const area_header *header = session->header;
    uint32_t slots = __atomic_load_n(&header->processes, __ATOMIC_ACQUIRE);
    if (slots > header->process_limit || slots > AREA_MAX_PROCESSES)
        return problem_set(error,
                           "the program started more than %s processes, which is the limit; run a "
                           "part of it",
                           show_count(header->process_limit));

    pid_t expected = session->expected ? session->expected : session_read_slot(session, 0)->pid;
    bool lacked_room = header->lost;
    bool is_bypassed = false;
    /* Only the pages of pids in use are touched. */
    pid_history *histories = memsys_pages_map(PID_LIMIT * sizeof *histories);
    if (!histories)
        return problem_set(error, "no memory to read the counts; raise the limit (ulimit -v)");
    for (uint32_t index = 0; index < slots; index++) {
        pid_t retired = retired_as(session, index);
        const area_process *slot = retired ? NULL : session_read_slot(session, index);
        if (slot ? !slot->is_forked : retired > 0)
            history_of(histories, slot ? slot->pid : retired)->last_start = index + 1;
    }
    find_unseen_launches(session, histories, counts);
    for (uint32_t index = 0; index < slots; index++) {
        if (retired_as(session, index))
            continue;
        const area_process *slot = session_read_slot(session, index);
        lacked_room |= slot->lacked_room;
        is_bypassed |= slot->is_bypassed;
        if (slot->standing == AREA_COUNTED)
            add_process(session, index, slot, history_of(histories, slot->pid), counts);
        else if (slot->pid && !(slot->is_forked && slot->standing == AREA_STARTING))
            add_unseen(counts, slot->pid, command_of(slot).items[0], cause_of(slot));
    }
    memsys_pages_unmap(histories, PID_LIMIT * sizeof *histories);
    if (!took_effect(session, counts, expected, error))
        return false;
    if (is_bypassed)
        return problem_set(error,
                           "a library was loaded with RTLD_DEEPBIND, and the system forbids the "
                           "shim to redirect its calls (mprotect); load it without that flag");
    return !lacked_room ||
           problem_set(error, "a process had no room for the shim's records, so the figures would "
                              "be wrong; raise its limits (ulimit -v, -f)");
}

static bool has_survivor(const shim_counts *counts)
{
    for (size_t i = 0; i < counts->process_count; i++)
        if (counts->processes[i].ending == SHIM_RUNNING)
            return true;
    for (size_t i = 0; i < counts->unseen_count; i++)
        if (is_running(counts->unseen[i].pid))
            return true;
    return false;
}

/* A parent can end before its child has run at all. */
bool shim_read(shim_session *session, shim_counts *counts, problem *error)
{
    for (unsigned pause_us = FIRST_PAUSE_US;; pause_us *= 2) {
        bool is_anyone_left = session_has_processes(session);
        if (!read_once(session, counts, error))
            return false;
        if (!is_anyone_left || has_survivor(counts))
            return true;
        if (pause_us > LONGEST_PAUSE_US)
            break;
        usleep(pause_us);
    }
    add_unseen(counts, 0, "a child",
               "it outlived the program, and has yet to call malloc; use --wait");
    return true;
}
