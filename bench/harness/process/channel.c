#include "process/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Long enough that a stray write does not spell one. */
#define STATE_OPEN UINT64_C(0x6e65706f6d656d01)
#define STATE_ATTACHED UINT64_C(0x6b726f776d656d02)
#define STATE_GAVE_UP UINT64_C(0x746975716d656d03)

/* The first three members never move, so that any two builds can tell that they differ. After the
 * message come the words, each with its zero byte. */
typedef struct channel_header {
    uint64_t state, version, size;
    uint64_t beats;
    uint32_t turns_given, turns_ended;
    char trouble[1024];
    __attribute__((aligned(128))) char message[];
} channel_header;

/* A worker's parts run in unit tests too, where nothing is attached. */
static channel_header unattached, *attached = &unattached;

channel channel_open(const channel_layout *layout, const char *program, const void *message,
                     text_list words, process_request *request)
{
    channel made = {.layout = layout, .bytes = sizeof(channel_header) + layout->size};
    for (size_t i = 0; i < words.count; i++)
        made.bytes += strlen(words.items[i]) + 1;
    made.descriptor = memfd_create("memsys-harness", MFD_CLOEXEC);
    if (made.descriptor < 0 || ftruncate(made.descriptor, (off_t)made.bytes) != 0 ||
        (made.header = mmap(NULL, made.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, made.descriptor,
                            0)) == MAP_FAILED)
        give_up("cannot share memory with a worker: %s; raise the limits (ulimit -n, -f, -v)",
                strerror(errno));
    *made.header =
        (channel_header){.state = STATE_OPEN, .version = layout->version, .size = layout->size};
    char *at = mempcpy(made.header->message, message, layout->size);
    for (size_t i = 0; i < words.count; i++)
        at = stpcpy(at, words.items[i]) + 1;
    /* This path still runs this very program after its file has been rebuilt. */
    const char *self = arena_format("/proc/%d/exe", (int)getpid());
    request->arguments = text_list_of((const char *[]){program ? program : self, layout->command,
                                                       process_path_of(made.descriptor), NULL});
    return made;
}

bool channel_give_turn(channel *open, process_handle *worker)
{
    channel_header *header = open->header;
    __atomic_store_n(&header->turns_given, open->turns, __ATOMIC_RELEASE);
    syscall(SYS_futex, &header->turns_given, FUTEX_WAKE, 1, NULL, NULL, 0);
    process_wait_until(worker, &header->turns_ended, ++open->turns);
    return worker->outcome.ending == PROCESS_RUNNING;
}

static bool is_sound(const channel *open)
{
    const channel_header *header = open->header;
    bool sound = (header->state == STATE_OPEN || header->state == STATE_ATTACHED) &&
                 header->version == open->layout->version && header->size == open->layout->size;
    for (const channel_field *field = open->layout->fields; sound && field->size; field++) {
        const void *at = header->message + field->offset;
        sound = !field->most       ? memchr(at, '\0', field->size) != NULL
                : field->size == 1 ? *(const uint8_t *)at <= field->most
                : field->size == 4 ? *(const uint32_t *)at <= field->most
                                   : *(const uint64_t *)at <= field->most;
    }
    return sound;
}

bool channel_close(channel *open, process_outcome *outcome, void *message)
{
    const channel_header *header = open->header;
    if (header->state == STATE_GAVE_UP)
        give_up("%.*s", (int)sizeof header->trouble, header->trouble);
    if (is_sound(open))
        memcpy(message, header->message, open->layout->size);
    else if (outcome->ending != PROCESS_INTERRUPTED)
        outcome->ending = PROCESS_GARBLED;
    bool was_attached = header->state != STATE_OPEN;
    munmap(open->header, open->bytes);
    close(open->descriptor);
    return was_attached;
}

process_outcome channel_run(const channel_layout *layout, void *message, text_list words,
                            process_request request)
{
    channel open = channel_open(layout, NULL, message, words, &request);
    request.pulse = &open.header->beats;
    process_outcome outcome = process_run(&request);
    if (!channel_close(&open, &outcome, message) && outcome.ending != PROCESS_INTERRUPTED)
        give_up("a worker did not start (%s); raise the limits (ulimit -u, -v)",
                ending_explain(&outcome));
    return outcome;
}

void *channel_attach(const channel_layout *layout, text_list operands, text_list *words)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* under hyperfine, we are a grandchild */
    int file = operands.count ? open(operands.items[0], O_RDWR | O_CLOEXEC) : -1;
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || (size_t)status.st_size < sizeof *attached ||
        (attached = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_POPULATE, file, 0)) == MAP_FAILED ||
        attached->state != STATE_OPEN)
        give_up("this command is started by the harness itself; see --help for those to run");
    close(file);
    if (attached->version != layout->version || attached->size != layout->size)
        give_up("this worker is of another version than the harness that started it");
    attached->state = STATE_ATTACHED;
    const char *end = (const char *)attached + status.st_size;
    for (const char *at = attached->message + layout->size; words && at < end; at += strlen(at) + 1)
        text_list_add(words, at);
    return attached->message;
}

/* The harness wakes for SIGCHLD anyway. The count is our own, so a stray write cannot derail it. */
void channel_await_turn(void)
{
    static uint32_t ended;
    __atomic_store_n(&attached->turns_ended, ++ended, __ATOMIC_RELEASE);
    kill(getppid(), SIGCHLD);
    for (uint32_t given;
         (given = __atomic_load_n(&attached->turns_given, __ATOMIC_ACQUIRE)) != ended;)
        syscall(SYS_futex, &attached->turns_given, FUTEX_WAIT, given, NULL, NULL, 0);
}

uint64_t channel_beat(void)
{
    return __atomic_fetch_add(&attached->beats, 1, __ATOMIC_RELAXED);
}

void channel_give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(attached->trouble, sizeof attached->trouble, format, arguments);
    va_end(arguments);
    attached->state = STATE_GAVE_UP;
    _exit(EXIT_TROUBLE);
}
