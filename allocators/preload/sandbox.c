/* A program that puts itself in a seccomp sandbox can be killed for any system call of ours. So a
 * filter is read as it is installed. Unless it plainly allows all that the shim may call, the shim
 * does beforehand what it can, and makes no call of its own from then on. */
#include "preload/address_set.h"
#include "preload/next.h"
#include "preload/owners.h"
#include "preload/shim.h"
#include "profile/scan/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#ifdef __aarch64__
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#endif

/* What the shim calls in the program's own process, once that has started. */
static const uint32_t own_calls[] = {
    SYS_clone,       SYS_wait4,     SYS_rt_sigprocmask, SYS_getpid,     SYS_getppid,
    SYS_tgkill,      SYS_openat,    SYS_close,          SYS_readlinkat, SYS_mmap,
    SYS_munmap,      SYS_mremap,    SYS_madvise,        SYS_getcwd,     SYS_prlimit64,
    SYS_sched_yield, SYS_nanosleep, SYS_futex,          SYS_read};

/* And what the scan at its end adds, there or in a helper that inherits the filter. */
static const uint32_t scan_calls[] = {SYS_gettid, SYS_prctl,  SYS_close_range, SYS_process_vm_readv,
                                      SYS_ptrace, SYS_waitid, SYS_getdents64,  SYS_pread64,
                                      SYS_exit,   SYS_mincore};

/* What it calls as it starts in a program that inherits the filter, beyond the loader's calls. */
static const uint32_t start_calls[] = {
#ifdef SYS_readlink
    SYS_readlink,
#endif
    SYS_readlinkat, SYS_openat, SYS_mmap,    SYS_mremap, SYS_madvise,  SYS_flock,
    SYS_futex,      SYS_getpid, SYS_getppid, SYS_gettid, SYS_getrandom};

/* Both are variadic in libc's headers, and take their arguments as these do. */
long shim_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
int shim_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

/* The worst if the answer depends on more than the call's number, or on a rare instruction. */
static uint32_t action_on(const struct sock_fprog *filter, uint32_t call, uint32_t clone_flags)
{
    uint32_t word = 0;
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        if (step.code == (BPF_RET | BPF_K))
            return step.k & SECCOMP_RET_ACTION_FULL;
        if (step.code == (BPF_LD | BPF_W | BPF_ABS)) {
            /* Of our clone's arguments only the flags matter, and of our opens the boldest. */
            if (step.k == offsetof(struct seccomp_data, nr))
                word = call;
            else if (step.k == offsetof(struct seccomp_data, arch))
                word = OWN_ARCHITECTURE;
            else if (call == SYS_clone && step.k >= offsetof(struct seccomp_data, args))
                word = step.k == offsetof(struct seccomp_data, args) ? clone_flags : 0;
            else if (call == SYS_openat && step.k / 8 == offsetof(struct seccomp_data, args[2]) / 8)
                word = step.k % 8 ? 0 : O_RDWR | O_CLOEXEC;
            else
                break;
        } else if (step.code == (BPF_ALU | BPF_AND | BPF_K)) {
            word &= step.k;
        } else if (step.code == (BPF_JMP | BPF_JA)) {
            at += step.k;
        } else if (BPF_CLASS(step.code) == BPF_JMP && BPF_SRC(step.code) == BPF_K) {
            bool holds = BPF_OP(step.code) == BPF_JEQ   ? word == step.k
                         : BPF_OP(step.code) == BPF_JGT ? word > step.k
                         : BPF_OP(step.code) == BPF_JGE ? word >= step.k
                                                        : (word & step.k) != 0;
            at += holds ? step.jt : step.jf;
        } else {
            break;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

static bool allows(const struct sock_fprog *filter, uint32_t call, uint32_t clone_flags)
{
    uint32_t action = action_on(filter, call, clone_flags);
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

/* A call that merely fails does the program no harm there. */
static bool allows_start(const struct sock_fprog *filter)
{
    for (size_t i = 0; i < sizeof start_calls / sizeof *start_calls; i++)
        if (!allows(filter, start_calls[i], 0) &&
            action_on(filter, start_calls[i], 0) != SECCOMP_RET_ERRNO)
            return false;
    return true;
}

static bool allows_each(const struct sock_fprog *filter, const uint32_t *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!filter || !allows(filter, calls[i], 0))
            return false;
    return true;
}

#define ALLOWS_ALL(filter, calls) allows_each(filter, calls, sizeof(calls) / sizeof *(calls))

static bool allows_scan(const struct sock_fprog *filter)
{
    return ALLOWS_ALL(filter, scan_calls) && allows(filter, SYS_clone, MEMSYS_SCAN_CLONE_FLAGS);
}

static void set_sandboxed(bool is_sandboxed)
{
    shim.process->is_sandboxed = is_sandboxed;
    __atomic_store_n(&memsys_host.is_sandboxed, is_sandboxed, __ATOMIC_SEQ_CST);
}

static void map_ahead(void *nothing)
{
    (void)nothing;
    shim_segment_reserve_records();
    if (shim_takes_stacks())
        memsys_store_open();
    void *block = shim.is_forked ? memsys_backend_alloc(shim.backend, 1) : NULL;
    if (block) {
        address_set_add(&shim_owned, block);
        address_set_take(&shim_owned, block);
        memsys_backend_free(shim.backend, block);
    }
}

/* Without a filter, it is the strict mode. */
static __attribute__((noinline)) long enter(const struct sock_fprog *filter, long number, long a,
                                            long b, long c)
{
    int saved_errno = errno;
    bool is_harmful = !ALLOWS_ALL(filter, own_calls);
    shim_sigpipe_arm(false); /* its handler makes calls that no list above has */
    bool is_news = is_harmful && !memsys_is_sandboxed();
    if (is_news && shim.backend) {
        shim_call_on_own_stack(map_ahead, NULL);
        shim_ending_anticipate();
    }
    if (is_news)
        set_sandboxed(true);
    /* Beforehand, since a filter can be for all threads. */
    bool could_mask = shim_sandbox_allows_masking();
    if (!filter || !allows(filter, SYS_rt_sigprocmask, 0))
        __atomic_store_n(&shim_forbidden.masking, true, __ATOMIC_SEQ_CST);
    errno = saved_errno;
    long result = shim_next.syscall(number, a, b, c, 0L, 0L, 0L);
    if (result < 0 && is_news)
        set_sandboxed(false);
    if (result < 0) {
        __atomic_store_n(&shim_forbidden.masking, !could_mask, __ATOMIC_RELAXED);
        return result;
    }
    shim_forbidden.getpid |= !filter || !allows(filter, SYS_getpid, 0);
    if (!filter || !allows_start(filter))
        __atomic_store_n(&shim_forbidden.start, true, __ATOMIC_RELAXED);
    shim_sandbox_keep_out(environ); /* for wordexp, whose shell we do not see start */
    if (shim.header && (is_harmful || !allows_scan(filter)))
        __atomic_store_n(&shim.header->filter_forbids_scan, true, __ATOMIC_RELAXED);
    if (shim.header)
        __atomic_fetch_or(&shim.header->filters_seen,
                          is_harmful ? SEGMENT_HARMFUL_FILTER : SEGMENT_HARMLESS_FILTER,
                          __ATOMIC_RELAXED);
    return result;
}

/* It is reached by tail calls alone, so its caller is the program. */
static __attribute__((noinline)) long change_pages(long number, long a, long b, long c, long d,
                                                   long e, long f)
{
    memsys_region_owner owner = shim_owner_at(__builtin_return_address(0));
    if (number != SYS_mmap)
        owner = shim_owners_clear((void *)a, (size_t)b, owner);
    long pages = shim_next.syscall(number, a, b, c, d, e, f);
    size_t size = (size_t)(number == SYS_mmap ? b : number == SYS_mremap ? c : 0);
    shim_pages_note_mapped((void *)pages, size);
    if (pages != -1)
        shim_owners_note((void *)pages, size, owner);
    else if (number == SYS_mremap)
        shim_owners_note((void *)a, (size_t)b, owner);
    return pages;
}

/* Libraries make these calls with flags or without a filter, to learn what the kernel has. */
static __attribute__((noinline)) long look_at(long number, long a, long b, long c, long d, long e,
                                              long f)
{
    shim_current_route();
    if (number == SYS_execve)
        return execve((const char *)a, (char **)b, (char **)c);
    if (number == SYS_execveat)
        return execveat((int)a, (const char *)b, (char **)c, (char **)d, (int)e);
    if (number == SYS_mmap || number == SYS_mremap || number == SYS_munmap)
        return change_pages(number, a, b, c, d, e, f);
    if (number == SYS_ptrace) {
        long result = shim_next.syscall(number, a, b, c, d, e, f);
        if (result != -1 || !shim_tracing_make_way(a, (pid_t)b))
            return result;
    }
    bool is_prctl = number == SYS_prctl && (int)a == PR_SET_SECCOMP;
    if ((is_prctl && b == SECCOMP_MODE_STRICT) ||
        (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !c))
        return enter(NULL, number, a, b, c);
    if (c && ((is_prctl && b == SECCOMP_MODE_FILTER) ||
              (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)))
        return enter((const struct sock_fprog *)c, number, a, b, c);
    return shim_next.syscall(number, a, b, c, d, e, f);
}

/* It ends in a tail call, so that a child on a stack of its own has no frame of ours to return to.
 */
SHIM_EXPORT long shim_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    bool is_plain = shim_next.syscall && number != SYS_seccomp && number != SYS_prctl &&
                    number != SYS_execve && number != SYS_execveat && number != SYS_mmap &&
                    number != SYS_mremap && number != SYS_munmap && number != SYS_ptrace;
    /* clang makes no tail call of a variadic function with this many arguments. */
    __auto_type next = (__typeof__(look_at) *)(memsys_symbol)shim_next.syscall;
    return (is_plain ? next : look_at)(number, a, b, c, d, e, f);
}

SHIM_EXPORT int shim_prctl(int option, long a, long b, long c, long d)
{
    return (int)shim_syscall(SYS_prctl, option, a, b, c, d, 0);
}

/* An inherited filter cannot be read. It is harmless if every one that was seen is. */
void shim_sandbox_inherit(void)
{
    if (shim_proc_number("/proc/self/status", "Seccomp_filters:") > shim.settings.filters &&
        __atomic_load_n(&shim.header->filters_seen, __ATOMIC_RELAXED) != SEGMENT_HARMLESS_FILTER) {
        shim_segment_reserve_records();
        set_sandboxed(true);
        shim_forbidden.masking = true;
    }
}
