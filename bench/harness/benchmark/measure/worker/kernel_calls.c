#include "benchmark/measure/worker/kernel_calls.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_HELD = 4 };

static const uint32_t counted[KERNEL_CALLS] = {SYS_mmap, SYS_munmap, SYS_madvise};
static const uint32_t refusable[MOST_HELD] = {SYS_mmap, SYS_mremap, SYS_mprotect, SYS_brk};
static const char *const refusable_names[MOST_HELD] = {"mmap", "mremap", "mprotect", "brk"};
static _Atomic int64_t so_far[KERNEL_CALLS];
static bool (*policy)(const char *call);
static sem_t has_listener;
static int listener;

static struct seccomp_notif_resp answer(const struct seccomp_notif *call)
{
    uint32_t number = (uint32_t)call->data.nr;
    for (size_t i = 0; i < KERNEL_CALLS; i++)
        so_far[i] += number == counted[i];
    /* brk has no error code: it fails by returning the old end. */
    long end = number == SYS_brk ? syscall(SYS_brk, 0) : 0;
    bool asks = number != SYS_brk || call->data.args[0] > (uint64_t)end;
    for (size_t i = 0; policy && asks && i < MOST_HELD; i++)
        if (number == refusable[i] && policy(refusable_names[i]))
            return (struct seccomp_notif_resp){call->id, end, .error = end ? 0 : -ENOMEM};
    return (struct seccomp_notif_resp){call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
}

static void *answer_calls(void *unused)
{
    while (sem_wait(&has_listener) != 0)
        continue;
    while (listener >= 0) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            struct seccomp_notif_resp response = answer(&call);
            if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0)
                continue;
        }
        /* Nobody else would let the caller go on. */
        if (errno != EINTR && errno != ENOENT)
            _exit(2);
    }
    return unused;
}

static bool hold(const uint32_t *numbers, uint8_t count)
{
    struct sock_filter steps[MOST_HELD + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (uint8_t i = 0; i < count; i++)
        steps[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i],
                                                    (uint8_t)(count - i), 0);
    steps[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    steps[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    struct sock_fprog filter = {(unsigned short)(count + 3), steps};
    /* Our thread starts first, so that the filter does not hold its own calls. */
    pthread_t thread;
    if (sem_init(&has_listener, 0, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        (errno = pthread_create(&thread, NULL, answer_calls, NULL)) != 0)
        return false;
    pthread_detach(thread);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &filter);
    sem_post(&has_listener);
    return listener >= 0;
}

bool kernel_calls_watch(void)
{
    return hold(counted, KERNEL_CALLS);
}

bool kernel_calls_refuse(bool (*refuses)(const char *call))
{
    policy = refuses;
    return hold(refusable, MOST_HELD);
}

void kernel_calls_add(int64_t counts[KERNEL_CALLS], int sign)
{
    for (size_t i = 0; i < KERNEL_CALLS; i++)
        counts[i] += sign * so_far[i];
}
