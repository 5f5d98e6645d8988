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

static const int numbers[KERNEL_CALLS] = {SYS_mmap, SYS_munmap, SYS_madvise};
static _Atomic int64_t so_far[KERNEL_CALLS];
static sem_t has_listener;
static int listener;

static void *count_calls(void *unused)
{
    while (sem_wait(&has_listener) != 0)
        continue;
    while (listener >= 0) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            for (size_t i = 0; i < KERNEL_CALLS; i++)
                so_far[i] += call.data.nr == numbers[i];
            struct seccomp_notif_resp go_on = {call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
            if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &go_on) == 0)
                continue;
        }
        /* Nobody else would let the caller go on. */
        if (errno != EINTR && errno != ENOENT)
            _exit(2);
    }
    return unused;
}

bool kernel_calls_watch(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    /* The counting thread starts first, so that the filter does not hold its own calls. */
    pthread_t counter;
    if (sem_init(&has_listener, 0, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        pthread_create(&counter, NULL, count_calls, NULL) != 0)
        return false;
    pthread_detach(counter);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &filter);
    sem_post(&has_listener);
    return listener >= 0;
}

void kernel_calls_add(int64_t counts[KERNEL_CALLS], int sign)
{
    for (size_t i = 0; i < KERNEL_CALLS; i++)
        counts[i] += sign * so_far[i];
}
