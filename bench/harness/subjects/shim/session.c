#include "subjects/shim/session.h"

#include "base/system_file.h"
#include "process/memory.h"
#include "process/process.h"
#include "process/tracer.h"
#include "profile/capture/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is sparse, and must have room for a store of 4 GiB for each process. */
#define LARGEST_SEGMENT (UINT64_C(1) << 52)
#define SMALLEST_SEGMENT (UINT64_C(8) << 20)

enum { GLIBC_OPTIONAL_TLS = 512 }; /* the default */

static const char *preloadable_shim(shim_session *session)
{
    const char *path = process_own_file("lib/memsys/" SHIM_FILE);
    if (access(path, R_OK) != 0)
        give_up("cannot read the shim '%s': %s. Build or install memsys again", path,
                strerror(errno));
    /* The loader splits LD_PRELOAD at the first two, and expands the third. */
    if (!strpbrk(path, " :$"))
        return path;
    const char *name = strrchr(path, '/');
    session->folder = open(arena_copy(path, (size_t)(name - path)), O_PATH | O_CLOEXEC);
    if (session->folder < 0)
        give_up("cannot open the folder of '%s': %s", path, strerror(errno));
    return arena_format("%s%s", process_path_of(session->folder), name);
}

/* What the backend's library asks of the process that loads it. */
typedef struct library_needs {
    bool libstdcxx;
    uint64_t static_tls;
} library_needs;

static library_needs needs_of(const allocator *which)
{
    static const char name[] = "libstdc++.so.6";
    library_needs needs = {0};
    struct stat status;
    int descriptor = !text_equal(which->source, "system") && which->file
                         ? open(which->file, O_RDONLY | O_CLOEXEC)
                         : -1;
    if (descriptor < 0)
        return needs;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes != MAP_FAILED) {
        needs.libstdcxx = memmem(bytes, size, name, sizeof name) != NULL;
        munmap(bytes, size);
    }
    Elf64_Phdr segment;
    if (session_find_program_header(descriptor, PT_TLS, &segment))
        needs.static_tls = segment.p_memsz + segment.p_align;
    close(descriptor);
    return needs;
}

/* Static TLS is taken out of every thread's stack. So where a worker has room for any allocator, a
 * program gets what this one needs, on top of what it would have had. */
static void add_tunables(shim_session *session, const char *for_workers, uint64_t static_tls)
{
    static const char room[] = "glibc.rtld.optional_static_tls=";
    text_list given = text_split(for_workers, ':');
    text_list tunables = {0};
    uint64_t usual = GLIBC_OPTIONAL_TLS;
    for (size_t i = text_after(for_workers, room) ? 1 : 0; i < given.count; i++) {
        text_list_add(&tunables, given.items[i]);
        if (text_after(given.items[i], room))
            usual = strtoull(text_after(given.items[i], room), NULL, 0);
    }
    if (static_tls)
        text_list_add(&tunables, arena_format("%s%" PRIu64, room, usual + static_tls));
    if (tunables.count)
        text_list_add(&session->environment,
                      arena_format("GLIBC_TUNABLES=%s", text_join(tunables, ":")));
}

static void *map_part(const shim_session *session, uint64_t offset, size_t size)
{
    void *part =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, session->descriptor, (off_t)offset);
    if (part == MAP_FAILED)
        give_up("cannot share memory with the program: %s; raise the limit (ulimit -v)",
                strerror(errno));
    return part;
}

static void create_segment(shim_session *session, const char *name)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t size = limit.rlim_cur < LARGEST_SEGMENT ? limit.rlim_cur : LARGEST_SEGMENT;
    session->size = size = size / SEGMENT_UNIT * SEGMENT_UNIT;
    uint64_t recording_size = segment_whole_units(session->request.recording_size);
    if (size < SMALLEST_SEGMENT + recording_size)
        give_up("the limit on file sizes also limits the memory shared with the program; raise it "
                "to %s (ulimit -f)",
                show_bytes((double)(SMALLEST_SEGMENT + recording_size)));
    session->descriptor = memfd_create(name, MFD_CLOEXEC);
    if (session->descriptor < 0 || ftruncate(session->descriptor, (off_t)size) != 0)
        give_up("cannot share memory with the program: %s; raise the limit (ulimit -n)",
                strerror(errno));

    segment_header *header = session->header = map_part(session, 0, sizeof *header);
    uint64_t slots = (size - recording_size) / 4 / segment_whole_units(sizeof(segment_process));
    header->layout = SEGMENT_LAYOUT;
    header->size = size;
    header->process_limit = slots < SEGMENT_MAX_PROCESSES ? (uint32_t)slots : SEGMENT_MAX_PROCESSES;
    header->used = segment_slot_offset(header->process_limit);
    if (recording_size) {
        session->recording = map_part(session, header->used, session->request.recording_size);
        header->settings.recording = header->used;
        header->used += recording_size;
    }
}

/* For the shim to put back where a child lacks them. What the user had preloaded is not among them.
 */
static void share_environment(shim_session *session, const char *shim)
{
    text_list settings = {0};
    text_list_add(&settings, arena_format("LD_PRELOAD=%s", shim));
    for (size_t i = 0; i < session->environment.count; i++)
        if (!text_after(session->environment.items[i], "LD_PRELOAD="))
            text_list_add(&settings, session->environment.items[i]);
    char *to = session->header->environment;
    const char *end = to + sizeof session->header->environment - 1;
    for (size_t i = 0; i < settings.count; i++) {
        if (strlen(settings.items[i]) >= (size_t)(end - to))
            give_up("the allocator's variables take more than %s; set fewer",
                    show_bytes(sizeof session->header->environment));
        to = stpcpy(to, settings.items[i]) + 1;
    }
}

shim_session *shim_open(const allocator *which, const shim_request *request)
{
    shim_session *session = arena_alloc(1, sizeof *session);
    *session =
        (shim_session){.request = *request, .folder = -1, .oom_kills = tracer_count_oom_kills()};
    const char *name = session->name =
        arena_format(SHIM_NAME_START "%" PRIx64, (uint64_t)process_now_ns());
    create_segment(session, name);

    segment_settings *settings = &session->header->settings;
    settings->stats = request->stats;
    settings->finds_kept = request->finds_kept;
    settings->follows = request->follows;
    settings->peak = request->peak;
    settings->leaks = request->leaks;
    settings->scans = request->leaks && !request->only_totals;
    settings->debugs = request->debug;
    settings->names_files = request->scope.count || request->leaks;
    settings->clears = request->lost;
    settings->sample_bytes = request->sample_bytes;
    settings->sums_samples = request->sums_samples;
    settings->sample_rate = request->sample_rate;
    library_needs needs = needs_of(which);
    settings->needs_libstdcxx = needs.libstdcxx;
    settings->filters = system_file_number("/proc/self/status", "Seccomp_filters:");
    snprintf(settings->backend, sizeof settings->backend, "%s", which->source);

    /* The shim can add to this variable, but not add it. */
    if (request->lost)
        text_list_add(&session->environment, arena_format("GODEBUG=%s", getenv("GODEBUG") ?: ""));

    /* A worker's environment is also cleared of variables, which a user's program keeps. */
    const char *preloaded = getenv("LD_PRELOAD");
    for (size_t i = 0; i < which->environment.count; i++) {
        const char *change = which->environment.items[i];
        if (text_after(change, "LD_PRELOAD="))
            preloaded = text_after(change, "LD_PRELOAD=");
        else if (text_after(change, "GLIBC_TUNABLES="))
            add_tunables(session, text_after(change, "GLIBC_TUNABLES="), needs.static_tls);
        else if (strchr(change, '='))
            text_list_add(&session->environment, change);
    }
    const char *shim = preloadable_shim(session);
    text_list_add(
        &session->environment,
        arena_format("LD_PRELOAD=%s%s%s", shim, preloaded ? ":" : "", preloaded ? preloaded : ""));
    text_list_add(&session->environment, arena_format(SEGMENT_VARIABLE "=%s %s",
                                                      process_path_of(session->descriptor), name));
    if (request->follows)
        share_environment(session, shim);
    return session;
}

text_list shim_environment(const shim_session *session)
{
    return session->environment;
}

const char *shim_name(const shim_session *session)
{
    return session->name;
}

static void find_name(const memory_mapping *mapping, void *found)
{
    const char *name = text_after(mapping->name, "/memfd:");
    if (name && text_after(name, SHIM_NAME_START) && !*(const char **)found)
        *(const char **)found = arena_copy(name, strcspn(name, " "));
}

const char *shim_name_in(pid_t pid)
{
    const char *name = NULL;
    memory_visit(pid, MEMORY_ADDRESSES, find_name, (void *)&name, &(process_memory){0});
    return name;
}

void *shim_recording_region(shim_session *session)
{
    return session->recording;
}

void shim_expect(shim_session *session, pid_t pid, const char *program)
{
    session->expected = pid;
    session->program = program;
}

void shim_note_ending(pid_t pid, int wait_status, void *context)
{
    const shim_session *session = context;
    segment_note_ending(session->header, pid, wait_status, SEGMENT_BY_STRANGER);
}

void shim_close(shim_session *session)
{
    if (session->recording)
        munmap(session->recording, session->request.recording_size);
    munmap(session->header, sizeof *session->header);
    close(session->descriptor);
    memsys_list_free(&session->retired);
    if (session->folder >= 0)
        close(session->folder);
}

bool session_has_processes(const shim_session *session)
{
    if (flock(session->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(session->descriptor, LOCK_UN);
    return false;
}

void *session_map_store(const shim_session *session, const segment_process *slot, int protection)
{
    if (!slot->store || slot->store_size < sizeof(memsys_store) || slot->store > session->size ||
        slot->store_size > session->size - slot->store)
        return NULL;
    return mmap(NULL, slot->store_size, protection, MAP_SHARED, session->descriptor,
                (off_t)slot->store);
}

void session_read(const shim_session *session, uint64_t offset, void *copy, size_t size)
{
    if (offset > session->size ||
        pread(session->descriptor, copy, size, (off_t)offset) != (ssize_t)size)
        memset(copy, 0, size);
}

segment_process *session_read_slot(const shim_session *session, uint32_t index)
{
    static segment_process slot;
    uint64_t offset = segment_slot_offset(index);
    session_read(session, offset, &slot, offsetof(segment_process, kept));
    if (slot.kept_count > SEGMENT_MAX_KEPT)
        slot.kept_count = SEGMENT_MAX_KEPT;
    if (slot.command_size > sizeof slot.command)
        slot.command_size = sizeof slot.command;
    slot.file[sizeof slot.file - 1] = '\0';
    slot.command[sizeof slot.command - 1] = slot.detail[sizeof slot.detail - 1] = '\0';
    session_read(session, offset + offsetof(segment_process, kept), slot.kept,
                 slot.kept_count * sizeof *slot.kept);
    return &slot;
}

pid_t session_retired_as(const shim_session *session, uint32_t index)
{
    return index < session->retired.count ? session->retired.items[index] : 0;
}

/* By its memory, since it looks like a zombie from the moment when its first thread has ended. */
bool session_is_running(pid_t pid)
{
    return pid > 0 && memory_read(pid, &(process_memory){0}) != MEMORY_ENDED;
}

void session_add_unseen(shim_counts *counts, pid_t pid, const char *program, const char *cause)
{
    ARENA_APPEND(counts->unseen, counts->unseen_count, (shim_unseen){pid, program, cause});
}

void session_add_problem(shim_counts *counts, shim_problem_kind kind, pid_t pid,
                         const char *program, const char *message)
{
    ARENA_APPEND(counts->problems, counts->problem_count,
                 (shim_problem){kind, pid, program, message});
}
