/* From the shared segment's slots to the figures of each process, and their sum. */
#include "base/quantity.h"
#include "process/built_in.h"
#include "profile/scan/scan.h"
#include "subjects/shim/session.h"

#include <fcntl.h>
#include <unistd.h>

enum { ALWAYS_LISTED = 100 }; /* slots */
enum { FIRST_PAUSE_US = 1000, LONGEST_PAUSE_US = 600000 };

static int64_t balance_of(const memsys_hot_state *hot)
{
    return (int64_t)(hot->taken - hot->returned - hot->inline_frees);
}

/* Records are handed out in order, and all but a spare have had an owner. Returns how many. */
static int64_t sum_threads(const shim_session *session, const segment_process *slot,
                           shim_figures *sum)
{
    static memsys_thread record;
    memsys_counts counts = {0};
    uint64_t balance = 0;
    int64_t records = 0;
    uint64_t last_serial = slot->first_serial;
    for (size_t chunk = 0; chunk < SEGMENT_CHUNKS && slot->chunks[chunk]; chunk++) {
        for (size_t i = 0; i < segment_chunk_records(chunk); i++) {
            session_read(session, slot->chunks[chunk] + i * sizeof record, &record,
                         offsetof(memsys_thread, tags));
            if (!record.serial && (chunk || i))
                break;
            records += record.serial != 0;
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
    return records;
}

static shim_figures figures_of(const shim_session *session, const segment_process *slot,
                               shim_ending ending, int64_t *thread_records)
{
    shim_figures figures;
    *thread_records = sum_threads(session, slot, &figures);
    figures.inherited_frees = (int64_t)slot->inherited_frees;
    figures.live_bytes = slot->live_bytes;
    figures.peak_bytes = slot->peak_bytes;
    for (const segment_kept *kept = slot->kept; kept < slot->kept + slot->kept_count; kept++) {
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

/* While a process runs, its threads' counters are not read at one moment. */
static int64_t extra_frees_of(const shim_figures *figures, shim_ending ending)
{
    int64_t balance = figures->live_blocks + figures->blocks_at_exec + figures->runtime_blocks;
    return ending == SHIM_RUNNING ? 0 : -balance;
}

static void give_back(const shim_session *session, uint64_t offset, uint64_t size)
{
    if (offset)
        fallocate(session->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)segment_whole_units(size));
}

void session_retire(shim_session *session, uint32_t index, bool is_replaced)
{
    const segment_process *slot = session_read_slot(session, index);
    if (!slot->has_exited && !is_replaced)
        return; /* it may only be hidden from us */
    if (slot->misuse_count || (session->request.debug && !slot->had_last_check))
        return; /* its misuse is judged at the end */
    give_back(session, slot->store, slot->store_size);
    __auto_type retired = &session->retired;
    shim_ending ending = slot->has_exited ? SHIM_EXITED : SHIM_REPLACED;
    shim_figures figures = figures_of(session, slot, ending, &(int64_t){0});
    bool has_problem = extra_frees_of(&figures, ending) > 0 || slot->untracked_blocks > 0 ||
                       slot->own_backend_blocks > 0 || slot->has_namespace ||
                       *slot->own_allocator.unfollowed_call;
    if (index < ALWAYS_LISTED || has_problem || slot->pid == session->expected ||
        slot->standing != SEGMENT_COUNTED || slot->lacked_room || slot->is_bypassed ||
        (index >= retired->count && !memsys_list_append(retired, NULL, index + 1 - retired->count)))
        return;
    add_figures(&session->retired_total, &figures);
    session->retired_count++;
    retired->items[index] = slot->is_forked ? -slot->pid : slot->pid;
    for (size_t chunk = 0; chunk < SEGMENT_CHUNKS; chunk++)
        give_back(session, slot->chunks[chunk],
                  segment_chunk_records(chunk) * sizeof(memsys_thread));
    give_back(session, segment_slot_offset(index), sizeof *slot);
}

static text_list command_of(const segment_process *slot)
{
    text_list words = {0};
    for (const char *word = slot->command; word < slot->command + slot->command_size;
         word += strlen(word) + 1)
        text_list_add(&words, arena_format("%s", word));
    if (!words.count)
        text_list_add(&words, "");
    return words;
}

static const char *cause_of(const segment_process *slot)
{
    if (slot->standing == SEGMENT_OWN_ALLOCATOR)
        return arena_format(
            "it has its own allocator, as %s defines malloc; use a build that links "
            "glibc's, jemalloc, mimalloc or tcmalloc as a shared library, and "
            "preload none before the shim. --watch alone shows one that is built "
            "in as mapped memory",
            slot->detail);
    return slot->standing == SEGMENT_FAILED ? arena_format("%s", slot->detail)
                                            : "it ended while the allocator was being loaded";
}

#define TEXT_OF(array) arena_copy(array, strnlen(array, sizeof(array)))

static const char *private_heap_of(const shim_session *session, const segment_process *slot)
{
    const char *call = TEXT_OF(slot->own_allocator.unseen_call);
    const char *built_in = session->request.leaks ? built_in_allocator(slot->file) : NULL;
    if (built_in || text_equal(call, "malloc"))
        return arena_format("has %s built in", built_in ? built_in : "an allocator");
    return *call ? arena_format("calls %s, which goes round malloc", call) : "";
}

static void add_problems(const segment_process *slot, const shim_process *process,
                         shim_counts *counts)
{
    const char *program = process->command.items[0];
    int64_t extra_frees = extra_frees_of(&process->figures, process->ending);
    if (extra_frees > 0)
        session_add_problem(
            counts, SHIM_EXTRA_FREES, process->pid, program,
            arena_format("freed %s that it had not allocated; look for a double "
                         "free, or for a library that calls glibc's malloc directly",
                         show_counted(extra_frees, "block", "blocks")));
    if (process->ending == SHIM_REPLACED || process->ending == SHIM_RUNNING)
        return;
    if (slot->has_namespace)
        session_add_problem(counts, SHIM_UNRECORDED, process->pid, program,
                            "loaded a library with dlmopen, whose blocks are not seen; use dlopen");
    if (slot->untracked_blocks > 0)
        session_add_problem(counts, SHIM_UNRECORDED, process->pid, program,
                            arena_format("has %s without a record, from a signal handler that "
                                         "interrupted malloc or free; allocate outside the handler",
                                         show_counted(slot->untracked_blocks, "block", "blocks")));
    if (slot->own_backend_blocks > 0)
        session_add_problem(
            counts, SHIM_UNRECORDED, process->pid, program,
            arena_format("has %s live in a memsys backend of its own making, which "
                         "exec cannot see into; free them, or judge them with "
                         "memsys_track_report_lost",
                         show_counted(slot->own_backend_blocks, "block", "blocks")));
}

static void add_process(const shim_session *session, uint32_t index, const segment_process *slot,
                        session_fate fate, shim_counts *counts)
{
    shim_ending ending = slot->has_exited                                    ? SHIM_EXITED
                         : fate.is_replaced                                  ? SHIM_REPLACED
                         : !fate.was_reaped && session_is_running(slot->pid) ? SHIM_RUNNING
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
        .backend = *slot->backend ? arena_copy(slot->backend, sizeof slot->backend - 1) : NULL,
        .allocator = TEXT_OF(slot->own_allocator.name),
        .allocator_version = TEXT_OF(slot->own_allocator.version),
        .private_heap = private_heap_of(session, slot),
        .is_out_of_scope = session_is_out_of_scope(session, slot->file),
        .slot = index};
    process.figures = figures_of(session, slot, ending, &process.most_in_flight);
    add_problems(slot, &process, counts);
    if (ending == SHIM_CUT_SHORT && !fate.was_reaped && slot->pid != session->expected)
        session_add_problem(counts, SHIM_UNKNOWN_END, slot->pid, process.command.items[0],
                            "ended without exit, and no wait for it was seen, so it may have "
                            "crashed; have its parent wait for it");
    else if (session->request.debug && !slot->had_last_check && ending != SHIM_RUNNING &&
             !process.is_out_of_scope)
        session_add_problem(counts, SHIM_UNKNOWN_END, slot->pid, process.command.items[0],
                            "missed the last check of --debug, as it was killed or ended by a "
                            "bare system call; let it call exit");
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
    const segment_header *header = session->header;
    uint32_t slots = __atomic_load_n(&header->processes, __ATOMIC_ACQUIRE);
    if (slots > header->process_limit || slots > SEGMENT_MAX_PROCESSES)
        return problem_set(error,
                           "the program started more than %s processes, which is the limit; run a "
                           "part of it",
                           show_count(header->process_limit));

    pid_t expected = session->expected ? session->expected : session_read_slot(session, 0)->pid;
    bool lacked_room = header->lost;
    bool is_bypassed = false;
    const session_fate *fates = session_find_fates(session, slots, expected, counts);
    for (uint32_t index = 0; index < slots; index++) {
        if (session_retired_as(session, index))
            continue;
        const segment_process *slot = session_read_slot(session, index);
        lacked_room |= slot->lacked_room;
        is_bypassed |= slot->is_bypassed;
        if (*slot->own_allocator.unfollowed_call && !session_is_out_of_scope(session, slot->file))
            return problem_set(error,
                               "%s called %s, whose blocks cannot be followed, so the figures "
                               "would be wrong; use a build that frees them one by one",
                               text_printable(command_of(slot).items[0]),
                               text_printable(TEXT_OF(slot->own_allocator.unfollowed_call)));
        if (slot->standing == SEGMENT_COUNTED)
            add_process(session, index, slot, fates[index], counts);
        else if (slot->pid && !(slot->is_forked && slot->standing == SEGMENT_STARTING))
            session_add_unseen(counts, slot->pid, command_of(slot).items[0], cause_of(slot));
    }
    if (!took_effect(session, counts, expected, error))
        return false;
    if (is_bypassed)
        return problem_set(error,
                           "a library was loaded with RTLD_DEEPBIND, and the system forbids the "
                           "shim to redirect its calls (mprotect); load it without that flag");
    return !lacked_room ||
           problem_set(error, "a process had no room for the shim's records, so the figures would "
                              "be wrong; raise its limits (ulimit -v, -d, -f)");
}

static bool has_survivor(const shim_counts *counts)
{
    for (size_t i = 0; i < counts->process_count; i++)
        if (counts->processes[i].ending == SHIM_RUNNING)
            return true;
    for (size_t i = 0; i < counts->unseen_count; i++)
        if (session_is_running(counts->unseen[i].pid))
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
        bool is_whole = !is_anyone_left || has_survivor(counts);
        session_apply_scope(session, counts);
        if (is_whole)
            return true;
        if (pause_us > LONGEST_PAUSE_US)
            break;
        usleep(pause_us);
    }
    session_add_unseen(counts, 0, "a child",
                       "it outlived the program, and has yet to call malloc; use --wait");
    return true;
}

const char *shim_private_heap(const shim_counts *counts)
{
    for (size_t i = 0; i < counts->process_count; i++) {
        const shim_process *each = &counts->processes[i];
        if (each->private_heap && *each->private_heap && !each->is_out_of_scope)
            return text_printable(
                arena_format("%s (pid %d) %s, so not all its blocks are seen",
                             each->command.count ? basename(each->command.items[0]) : "a process",
                             (int)each->pid, each->private_heap));
    }
    return NULL;
}
