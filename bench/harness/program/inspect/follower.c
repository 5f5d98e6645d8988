/* The follower sees what the shim cannot: a process that ends by a bare system call or where it
 * cannot scan itself, and a program that is started by one. It traces every descendant, and a
 * process stops for it only as it starts a program, a process or a thread, gets a signal, or ends.
 *
 * It is a process of its own, so that nothing waits while the harness writes a report, and so that
 * the harness still sees the program as its plain child. It lets go of each thread that ends, and
 * of one that somebody else wants to trace: see preload/tracing.c. */
#include "base/system_file.h"
#include "process/tracer.h"
#include "program/inspect/inspect.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define NO_SLOT UINT32_MAX

enum { NAP_NS = 200000 };

typedef struct thread_status {
    pid_t pid, own_pid; /* of its process: as we see it, and in its own pid namespace */
    int64_t threads;
} thread_status;

/* A program that runs, and that may turn out not to have the shim. */
typedef struct image {
    pid_t pid, own_pid;
    uint32_t first_slot;
    char program[256];
} image;

/* A thread that ends with its whole process. The one that made the call is held, which keeps the
 * memory there until the others have gone and the scan is made. */
typedef struct ending_thread {
    pid_t pid;
    uint32_t slot;
    bool is_held;
    memsys_scan_outcome obstacle; /* if its state does not show all that it has */
    memsys_scan_caller state;
} ending_thread;

static const shim_session *session;
static segment_header *header;
static MEMSYS_LIST(image) images;
static MEMSYS_LIST(ending_thread) ending;
static pid_t leaving; /* the thread that has been interrupted, to be let go */

static const char *status_file(pid_t id)
{
    static char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", (int)id);
    return path;
}

static thread_status status_of(pid_t id)
{
    char text[256];
    thread_status process = {.threads = system_file_number(status_file(id), "Threads:")};
    if (!system_file_find(status_file(id), "NStgid:", text, sizeof text))
        return process;
    for (char *at = text; *at == '\t'; process.pid = process.pid ? process.pid : process.own_pid)
        process.own_pid = (pid_t)strtol(at, &at, 10);
    return process;
}

/* A first thread that has ended is counted until the whole process has. */
static bool is_last_thread(pid_t id)
{
    thread_status process = status_of(id);
    char state[8];
    return process.threads <= 1 ||
           (process.threads == 2 && id != process.pid &&
            system_file_find(status_file(process.pid), "State:\t", state, sizeof state) &&
            *state == 'Z');
}

static image *image_of(pid_t pid)
{
    for (size_t i = 0; i < images.count; i++)
        if (images.items[i].pid == pid)
            return &images.items[i];
    return NULL;
}

/* Process ids come again, and each namespace has its own, so the process must confirm the slot. */
static uint32_t find_slot(pid_t id, thread_status process)
{
    const image *running = image_of(process.pid);
    uint32_t index = __atomic_load_n(&header->processes, __ATOMIC_ACQUIRE);
    index = index < SEGMENT_MAX_PROCESSES ? index : SEGMENT_MAX_PROCESSES;
    while (index-- > (running ? running->first_slot : 0)) {
        const segment_process *slot = session_read_slot(session, index);
        if (slot->pid == process.own_pid && memsys_scan_identity(id, slot->guide) == index + 1)
            return index;
    }
    return NO_SLOT;
}

/* If a slot does follow from the note, it does no harm. */
static void note_launch(const image *which)
{
    if (*which->program)
        segment_note_launch(header, which->own_pid, which->first_slot, which->program,
                            SEGMENT_SEEN_BY_FOLLOWER);
}

static void forget_image(image *which, bool may_lack_shim)
{
    if (may_lack_shim)
        note_launch(which);
    *which = images.items[--images.count];
}

static bool is_holding(pid_t pid)
{
    for (size_t i = 0; i < ending.count; i++)
        if (ending.items[i].pid == pid && ending.items[i].is_held)
            return true;
    return false;
}

static void drop_ending(pid_t pid)
{
    for (size_t i = ending.count; i-- > 0;)
        if (ending.items[i].pid == pid)
            ending.items[i] = ending.items[--ending.count];
}

static void note_exec(pid_t pid)
{
    static bool is_later;
    image *replaced = image_of(pid);
    if (replaced)
        forget_image(replaced, false);
    drop_ending(pid);
    image started = {pid, status_of(pid).own_pid,
                     .first_slot = __atomic_load_n(&header->processes, __ATOMIC_RELAXED)};
    char link[32];
    snprintf(link, sizeof link, "/proc/%d/exe", (int)pid);
    /* The harness itself expects the first program. */
    if (is_later && readlink(link, started.program, sizeof started.program - 1) < 0)
        tree_name(pid, started.program, sizeof started.program);
    is_later = true;
    if (!memsys_list_push(&images, &started))
        note_launch(&started);
}

static void let_go(pid_t id, int signal_number)
{
    ptrace(PTRACE_DETACH, id, NULL, (long)signal_number);
}

/* Returns whether the thread is to be held. */
static bool note_exit(pid_t id)
{
    unsigned long status = 0;
    ptrace(PTRACE_GETEVENTMSG, id, NULL, &status);
    thread_status process = status_of(id);
    memsys_exit_call call = memsys_thread_exit_call(id);
    bool is_held = call == MEMSYS_EXITS_PROCESS || (call && is_last_thread(id));
    is_held &= !is_holding(process.pid);
    if (call == MEMSYS_EXITS_THREAD && !is_held && id != process.pid)
        return false;
    ending_thread thread = {process.pid, find_slot(id, process), .is_held = is_held};
    image *running = id == process.pid ? image_of(id) : NULL;
    if (running)
        forget_image(running, thread.slot == NO_SLOT);
    if (call == MEMSYS_EXITS_THREAD && !is_held)
        return false;
    const segment_process *slot =
        thread.slot == NO_SLOT ? NULL : session_read_slot(session, thread.slot);
    if (!slot || WIFSIGNALED((int)status) || (slot->has_exited && slot->scan == MEMSYS_SCAN_DONE)) {
        if (!is_holding(process.pid))
            drop_ending(process.pid);
        return false;
    }
    if (!memsys_thread_describe(id, slot->guide, &thread.state))
        thread.obstacle = MEMSYS_SCAN_CUT_OFF;
    return memsys_list_push(&ending, &thread) && is_held;
}

/* The held thread comes first among the callers, since only it can still reach the memory. */
static memsys_scan_outcome scan_ended(const ending_thread *held)
{
    MEMSYS_LIST(memsys_scan_caller) callers = {0};
    memsys_list_push(&callers, &held->state);
    memsys_scan_outcome obstacle = MEMSYS_SCAN_NOT_MADE;
    for (const ending_thread *each = ending.items; each < ending.items + ending.count; each++) {
        if (each->pid == held->pid && each->obstacle)
            obstacle = each->obstacle;
        if (each->pid == held->pid && each != held)
            memsys_list_push(&callers, &each->state);
    }
    memsys_scan_job job = {.pid = held->pid,
                           .is_alone = true,
                           .callers = callers.items,
                           .caller_count = callers.count};
    memsys_scan_outcome outcome = ending.failed || callers.failed ? MEMSYS_SCAN_NO_MEMORY
                                  : obstacle                      ? obstacle
                                             : session_scan(session, held->slot, job);
    memsys_list_free(&callers);
    return outcome;
}

static void finish_process(const ending_thread *held)
{
    const segment_process *slot = session_read_slot(session, held->slot);
    /* Only the process itself can count the blocks in a backend of its own making. */
    bool can_be_judged = slot->has_exited || !slot->has_own_backend;
    bool has_cause = slot->scan != MEMSYS_SCAN_NOT_MADE;
    if (can_be_judged && slot->scan != MEMSYS_SCAN_DONE) {
        uint32_t outcome = scan_ended(held);
        if (outcome == MEMSYS_SCAN_DONE || !has_cause)
            session_note_scan(session, held->slot, outcome);
    }
    if (can_be_judged)
        session_write_slot(session, held->slot, offsetof(segment_process, has_exited),
                           &(uint8_t){true}, sizeof(uint8_t));
    let_go(held->state.id, 0);
    drop_ending(held->pid);
}

/* Returns whether a thread is still held. */
static bool finish_processes(void)
{
    bool holds = false;
    for (size_t i = 0; i < ending.count; i++) {
        if (!ending.items[i].is_held)
            continue;
        holds = true;
        if (is_last_thread(ending.items[i].state.id)) {
            finish_process(&ending.items[i]);
            break;
        }
    }
    return holds;
}

/* That thread will end unseen, and its stack would be taken for dead. */
static void note_release(pid_t id)
{
    ending_thread gone = {status_of(id).pid, .obstacle = MEMSYS_SCAN_UNTRACEABLE};
    const ending_thread *last = ending.count ? &ending.items[ending.count - 1] : NULL;
    if (!last || last->pid != gone.pid || !last->obstacle)
        memsys_list_push(&ending, &gone);
    image *running = id == gone.pid ? image_of(id) : NULL;
    if (running)
        forget_image(running, find_slot(id, status_of(id)) == NO_SLOT);
}

static void answer_request(void)
{
    leaving = 0;
    __atomic_store_n(&header->release, 0, __ATOMIC_RELEASE);
    segment_wake(&header->release);
}

static void serve_stop(pid_t id, int status)
{
    int event = status >> 16;
    tracer_collect_exec(id, status);
    /* A signal that would have been ignored wakes a traced thread all the same. */
    if (!event || (event == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP))
        memsys_thread_hide_interruption(id);
    if (event == PTRACE_EVENT_EXEC)
        note_exec(id);
    if (event == PTRACE_EVENT_EXIT && note_exit(id)) {
        waitid(P_PID, (id_t)id, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    } else if (event == PTRACE_EVENT_EXIT) {
        let_go(id, 0);
    } else if (id == leaving) {
        note_release(id);
        let_go(id, event ? 0 : WSTOPSIG(status));
    } else {
        tracer_resume(id, status);
    }
}

/* Returns false once nobody is left. A stop that is not taken keeps its signal if we are killed. */
static bool serve_all(void)
{
    for (;;) {
        siginfo_t news = {0};
        if (waitid(P_ALL, 0, &news, WEXITED | WNOWAIT | WNOHANG | __WALL) != 0)
            return false;
        if (!news.si_pid)
            return true;
        if (news.si_code != CLD_TRAPPED)
            waitpid(news.si_pid, NULL, __WALL | WNOHANG);
        else
            serve_stop(news.si_pid, W_STOPCODE(news.si_status));
        if (news.si_pid == leaving)
            answer_request();
    }
}

/* The scan hands back each stop that it has taken, so no event of a thread's goes unseen. */
static void scan_if_asked(void)
{
    uint32_t request = (uint32_t)__atomic_load_n(&header->scan_request, __ATOMIC_ACQUIRE);
    if (!request || leaving)
        return;
    pid_t pid = session_read_slot(session, request - 1)->pid;
    memsys_scan_job job = {.pid = pid, .identity = request, .serve_stop = serve_stop};
    header->scan_outcome =
        (int32_t)(is_holding(pid) ? MEMSYS_SCAN_NOT_MADE : session_scan(session, request - 1, job));
    __atomic_store_n(&header->scan_request, 0, __ATOMIC_RELEASE);
    segment_wake(&header->scan_request);
}

static void ring(int signal_number)
{
    (void)signal_number;
    __atomic_fetch_add(&header->doorbell, 1, __ATOMIC_SEQ_CST);
}

static void follow(void)
{
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = ring}, NULL);
    sigprocmask(SIG_SETMASK, &others, NULL);
    for (;;) {
        int32_t rings = __atomic_load_n(&header->doorbell, __ATOMIC_SEQ_CST);
        if (!serve_all() || !__atomic_load_n(&header->is_followed, __ATOMIC_SEQ_CST))
            break;
        scan_if_asked();
        pid_t asked = __atomic_load_n(&header->release, __ATOMIC_ACQUIRE);
        if (asked && !leaving && ptrace(PTRACE_INTERRUPT, leaving = asked, NULL, NULL) != 0)
            answer_request();
        segment_await(&header->doorbell, rings, finish_processes() ? NAP_NS : 0);
    }
    while (images.count)
        forget_image(images.items, true);
}

/* The program waits until we have closed our descriptors. Where ptrace is refused, it runs alone.
 */
static __attribute__((noreturn)) void run(pid_t program, pid_t harness)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    header->is_followed =
        getppid() == harness &&
        ptrace(PTRACE_SEIZE, program, NULL, (long)(TRACER_FOLLOW | PTRACE_O_TRACEEXIT)) == 0;
    unsigned kept = (unsigned)session->descriptor;
    if (kept)
        close_range(0, kept - 1, 0);
    close_range(kept + 1, UINT_MAX, 0);
    if (header->is_followed)
        follow();
    __atomic_store_n(&header->is_followed, false, __ATOMIC_SEQ_CST);
    answer_request();
    _exit(0);
}

void shim_follow(pid_t program, void *context)
{
    shim_session *own = context;
    session = own;
    header = own->header;
    pid_t harness = getpid();
    if ((own->follower = fork()) == 0)
        run(program, harness);
}

void shim_stop_following(void *context)
{
    shim_session *own = context;
    if (own->follower <= 0)
        return;
    __atomic_store_n(&own->header->is_followed, false, __ATOMIC_SEQ_CST);
    segment_ring(own->header);
    waitpid(own->follower, NULL, 0);
    own->follower = 0;
}
