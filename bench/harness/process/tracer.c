#include "process/tracer.h"

#include "base/quantity.h"
#include "base/system_file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A program that starts the next within so much CPU time, as env does, is only its wrapper. */
enum { WRAPPER_NS = 20 * MILLISECOND };

/* At its exec a program has no libraries yet, so it is settled at its next stop: as it starts a
 * process or a thread, or ends. A forked child has its parent's malloc, and needs no look. */
typedef struct traced_image {
    pid_t id;
    int64_t start_cpu_ns;
    binding_image image;
    tracer_stray facts;
    bool is_untuned;
} traced_image;

static void ask(enum __ptrace_request request, pid_t id, long value)
{
    ptrace(request, id, NULL, value);
}

void tracer_collect_exec(pid_t id, int status)
{
    if (status >> 16 == PTRACE_EVENT_EXEC)
        waitid(P_PID, (id_t)id, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
}

void tracer_resume(pid_t id, int status)
{
    int event = status >> 16;
    int number = WSTOPSIG(status);
    /* A process that a signal has stopped must stay so until SIGCONT. */
    if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
        ask(PTRACE_LISTEN, id, 0);
    else
        ask(PTRACE_CONT, id, event ? 0 : number);
}

int64_t tracer_count_oom_kills(void)
{
    return system_file_number("/proc/vmstat", "oom_kill ");
}

process_outcome tracer_crash(const tracer_report *report)
{
    process_outcome outcome = {0};
    ending_set(&outcome, report->crash_status);
    return outcome;
}

/* The stops are counted and not timed, so that a busy machine does not change the answer. The
 * first few cost no more than the start of the program does. */
bool tracer_was_costly(const tracer_report *report, int64_t wall_ns)
{
    enum { STOP_NS = 25000, FREE_STOPS = 100, PART_OF_TIME = 100 };
    return report->stops > FREE_STOPS && report->stops * STOP_NS > wall_ns / PART_OF_TIME;
}

void tracer_attach(tracer *self, pid_t first)
{
    self->first = first;
    /* Each unsettled process holds one of our descriptors. The child keeps its own limit. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (ptrace(PTRACE_SEIZE, first, NULL, (long)TRACER_FOLLOW) != 0)
        self->report->refusal = errno;
}

/* The NAME=VALUE that a process started with, for the NAME that `setting` starts with, or "". */
static void read_setting(pid_t id, const char *setting, char *to, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", (int)id);
    FILE *file = fopen(path, "re");
    char *entry = NULL;
    size_t capacity = 0;
    size_t length = strcspn(setting, "=");
    *to = '\0';
    while (file && getdelim(&entry, &capacity, '\0', file) > 0)
        if (strncmp(entry, setting, length) == 0 && entry[length] == '=')
            snprintf(to, size, "%s", entry);
    free(entry);
    if (file)
        fclose(file);
}

/* Notes the first of our settings that did not arrive. LD_PRELOAD comes last, and only explains a
 * wrong binding: a wrapper may add a library to it that leaves malloc alone. */
static void compare_settings(const tracer *self, traced_image *started)
{
    tracer_stray *facts = &started->facts;
    const char *preload = "LD_PRELOAD=";
    for (size_t i = 0; i < self->settings.count; i++) {
        const char *setting = self->settings.items[i];
        if (text_after(setting, "LD_PRELOAD="))
            preload = setting;
        if (setting == preload || !strchr(setting, '=') || started->is_untuned)
            continue;
        snprintf(facts->setting, sizeof facts->setting, "%s", setting);
        read_setting(started->id, setting, facts->instead, sizeof facts->instead);
        started->is_untuned = !text_equal(facts->instead, facts->setting);
    }
    if (started->is_untuned)
        return;
    read_setting(started->id, preload, facts->instead, sizeof facts->instead);
    bool is_kept = text_equal(*facts->instead ? facts->instead : "LD_PRELOAD=", preload);
    snprintf(facts->setting, sizeof facts->setting, "%s", is_kept ? "" : preload);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return text_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static bool is_served(const tracer *self, const traced_image *which)
{
    const tracer_stray *facts = &which->facts;
    if (which->is_untuned || !*self->allocator)
        return !which->is_untuned;
    /* Its libraries were never seen, so what it was started with must do. */
    if (facts->served.kind == BINDING_LOADING)
        return !*facts->setting && !facts->is_set_uid;
    return facts->served.kind == BINDING_LIBRARY &&
           is_same_file(facts->served.library, self->allocator);
}

static traced_image *find_unsettled(const tracer *self, pid_t id)
{
    for (size_t i = 0; i < self->unsettled_count; i++)
        if (self->unsettled[i].id == id)
            return &self->unsettled[i];
    return NULL;
}

static void forget(tracer *self, traced_image *which)
{
    binding_close(&which->image);
    *which = self->unsettled[--self->unsettled_count];
}

static void settle(tracer *self, traced_image *which)
{
    /* Once the program is gone nothing can be read, and what its exec showed stands. */
    binding now = binding_find(&which->image);
    if (now.kind != BINDING_HIDDEN)
        which->facts.served = now;
    if (!is_served(self, which) && !*self->report->stray.program)
        self->report->stray = which->facts;
    forget(self, which);
}

static void note_program(tracer_report *report, const char *path)
{
    char *known = report->programs;
    while (*known && !text_equal(known, path))
        known += strlen(known) + 1;
    if (!*known && strlen(path) + 2 <= (size_t)(report->programs + sizeof report->programs - known))
        strcpy(known, path);
}

static void note_exec(tracer *self, pid_t id)
{
    traced_image started = {id, .start_cpu_ns = tree_cpu_ns(id), .image = binding_open(id)};
    traced_image *replaced = find_unsettled(self, id);
    if (replaced && started.start_cpu_ns - replaced->start_cpu_ns < WRAPPER_NS)
        forget(self, replaced);
    else if (replaced)
        settle(self, replaced);

    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", (int)id);
    if (readlink(path, started.facts.program, sizeof started.facts.program - 1) < 0)
        tree_name(id, started.facts.program, sizeof started.facts.program);
    if (*self->allocator)
        note_program(self->report, started.facts.program);
    started.facts.is_set_uid = started.image.is_set_uid;
    started.facts.served = binding_find(&started.image);
    compare_settings(self, &started);
    traced_image *grown = reallocarray(self->unsettled, self->unsettled_count + 1, sizeof *grown);
    require_memory(grown);
    self->unsettled = grown;
    self->unsettled[self->unsettled_count++] = started;
    ask(PTRACE_SETOPTIONS, id, TRACER_FOLLOW | PTRACE_O_TRACEEXIT);
}

static void serve_stop(tracer *self, pid_t id, int status)
{
    int event = status >> 16;
    tracer_collect_exec(id, status);
    self->report->stops += !self->has_concluded;
    traced_image *unsettled = event && event != PTRACE_EVENT_STOP ? find_unsettled(self, id) : NULL;
    if (event == PTRACE_EVENT_EXEC && !self->has_concluded) {
        note_exec(self, id);
    } else if (unsettled) {
        settle(self, unsettled);
        ask(PTRACE_SETOPTIONS, id, TRACER_FOLLOW);
    }
    tracer_resume(id, status);
}

static bool is_crash(const tracer *self, const siginfo_t *end)
{
    int number = end->si_status;
    if (end->si_code == CLD_EXITED)
        return number != 0 && tree_find(&self->workers, end->si_pid);
    if (number == SIGKILL)
        return self->is_kill_a_crash || tracer_count_oom_kills() > self->oom_kills;
    return ending_is_crash(number);
}

static int64_t status_number(pid_t id, const char *key)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)id);
    return system_file_number(path, key);
}

/* Before the process is reaped, while it still has its name. */
static void note_end(tracer *self, const siginfo_t *end)
{
    tracer_report *report = self->report;
    traced_image *unsettled = find_unsettled(self, end->si_pid);
    if (unsettled)
        settle(self, unsettled);
    bool has_exited = end->si_code == CLD_EXITED;
    bool is_ordinary = end->si_status == (has_exited ? 0 : SIGPIPE);
    /* Each thread of a process that is killed reports it, and the first thread does so last. */
    if (end->si_pid == self->first || is_ordinary ||
        status_number(end->si_pid, "Tgid:") != end->si_pid)
        return;
    /* One that its parent never waited for comes to us a second time, as an untraced orphan. */
    if (status_number(end->si_pid, "TracerPid:") > 0)
        ++*(has_exited ? &report->error_exits : &report->signalled[end->si_status]);
    if (*report->crashed || !is_crash(self, end))
        return;
    tree_name(end->si_pid, report->crashed, sizeof report->crashed);
    report->crash_status =
        has_exited ? W_EXITCODE(end->si_status, 0) : W_EXITCODE(0, end->si_status);
}

pid_t tracer_wait(tracer *self, int *status, int flags)
{
    for (;;) {
        siginfo_t news = {0};
        if (waitid(P_ALL, 0, &news, WEXITED | WNOWAIT | __WALL | flags) != 0)
            return -1;
        if (!news.si_pid)
            return 0;
        if (news.si_code == CLD_TRAPPED) {
            /* The process waits for us, and resuming it takes the stop off the list. */
            serve_stop(self, news.si_pid, W_STOPCODE(news.si_status));
            continue;
        }
        if (!self->has_concluded)
            note_end(self, &news);
        if (waitpid(news.si_pid, status, __WALL | WNOHANG) > 0 && !WIFSTOPPED(*status))
            return news.si_pid;
    }
}

void tracer_conclude(tracer *self)
{
    while (self->unsettled_count)
        settle(self, self->unsettled);
    self->has_concluded = true;
}
