#include "profile/capture/unwinder.h"

#include "base/clock.h"
#include "profile/capture/latch.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define TARGET "aarch64"
#else
#define TARGET "x86_64"
#endif

enum { STRIPES = 64, SMALLEST_PAGE = 4096, KERNEL_SIGSET_SIZE = 8, UNW_EUNSPEC = 1 };

/* The program's own fork handlers may wait for a thread that is allocating, and an unwinding
 * thread may wait for a lock that those handlers hold. So neither side waits without end. */
#define WAIT_FOR_FORK_NS (MEMSYS_SECOND_NS / 2)
#define WAIT_FOR_UNWINDERS_NS (2 * MEMSYS_SECOND_NS)

/* The start of libunwind's unw_accessors_t. */
typedef struct accessors {
    void *for_unwind_tables[3];
    int (*access_memory)(void *space, uintptr_t address, uintptr_t *value, int write, void *cursor);
} accessors;

int (*memsys_unwind)(void **returns, int most);
bool memsys_unwinder_lacks_libunwind;

static struct __attribute__((aligned(128))) {
    unsigned threads;
} inside[STRIPES];
static unsigned forks;
static uint64_t fork_began_ns;
static bool is_lost; /* this process was forked while a thread was inside */
static pthread_key_t key_before, key_after;
static bool have_keys;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    uintptr_t entered_at; /* on the stack */
    uintptr_t readable_page;
    bool is_forking, left_one_inside;
    bool has_keys_set, entered_to_exit;
} own;

static bool is_readable(uintptr_t address)
{
    /* Every walk starts with the registers, which lie in the unwinder's own frames. */
    if (address >= (uintptr_t)__builtin_frame_address(0) && address < own.entered_at)
        return true;
    uintptr_t page = address / SMALLEST_PAGE;
    if (page == 0)
        return false;
    /* The kernel reads the signal set before it looks at the operation, which is invalid. */
    if (page != own.readable_page &&
        syscall(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_SIZE) != 0 && errno == EFAULT)
        return false;
    own.readable_page = page;
    return true;
}

static __attribute__((no_sanitize("address", "thread", "undefined"))) int
access_memory(void *space, uintptr_t address, uintptr_t *value, int write, void *cursor)
{
    (void)space;
    (void)cursor;
    if (write)
        *(uintptr_t *)address = *value;
    else if (is_readable(address))
        *value = *(const uintptr_t *)address;
    else
        return -UNW_EUNSPEC;
    return 0;
}

/* libunwind tests an address by writing it to a pipe that it keeps open. In a program that closes
 * every descriptor, it would read and write whichever files got those numbers next. */
static void do_without_pipe(void *library)
{
    accessors *(*get_accessors)(void *) =
        (accessors * (*)(void *)) dlsym(library, "_U" TARGET "_get_accessors");
    void **local_space = dlsym(library, "_UL" TARGET "_local_addr_space");
    if (!get_accessors || !local_space)
        return;
    /* The pipe will get the two lowest free numbers, unless another thread takes them. */
    int ends[2];
    bool foreseen = __libc_single_threaded && pipe2(ends, O_CLOEXEC) == 0;
    for (int end = 0; foreseen && end < 2; end++)
        close(ends[end]);
    get_accessors(*local_space)->access_memory = access_memory;
    struct stat file;
    for (int end = 0; foreseen && end < 2; end++)
        if (fstat(ends[end], &file) == 0 && S_ISFIFO(file.st_mode))
            close(ends[end]);
}

/* libunwind takes a lock in a key destructor, in the last round. Destructors run in the order
 * their keys were made, so these two make that a stay inside the unwinder like any other. */
static void enter_to_exit(void *value)
{
    pthread_setspecific(key_before, value);
    own.entered_to_exit = own.entered_to_exit || memsys_unwinder_enter(0);
}

static void leave_to_exit(void *value)
{
    pthread_setspecific(key_after, value);
    if (own.entered_to_exit)
        memsys_unwinder_leave(0);
    own.entered_to_exit = false;
}

static __attribute__((cold, noinline)) void set_keys(void)
{
    own.has_keys_set = true;
    if (have_keys && pthread_setspecific(key_after, &own) == 0)
        pthread_setspecific(key_before, &own);
}

static bool load_libunwind(void)
{
    /* RTLD_LOCAL, or libunwind would take over C++ exceptions. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!library || !(memsys_unwind = (int (*)(void **, int))dlsym(library, "unw_backtrace")))
        return false;
    do_without_pipe(library);
    have_keys = pthread_key_create(&key_before, enter_to_exit) == 0;
    return true;
}

void memsys_unwinder_load(void)
{
    /* ThreadSanitizer has let go of a thread by the last round, and that lock would crash it. */
    bool avoid_libunwind = dlsym(RTLD_DEFAULT, "__tsan_init");
    memsys_unwinder_lacks_libunwind = !avoid_libunwind && !load_libunwind();
    if (!memsys_unwind)
        memsys_unwind = backtrace;
    /* Either one sets itself up in its first call. */
    void *first[2];
    memsys_unwind(first, 2);
    have_keys = have_keys && pthread_key_create(&key_after, leave_to_exit) == 0;
    set_keys();
}

static bool fork_has_taken(uint64_t nanoseconds)
{
    uint64_t began = __atomic_load_n(&fork_began_ns, __ATOMIC_RELAXED);
    return memsys_clock_ns(CLOCK_MONOTONIC) - began > nanoseconds;
}

/* Each side writes its own word and then reads the other's, all in one total order. */
bool memsys_unwinder_enter(uint32_t thread)
{
    if (!own.has_keys_set)
        set_keys();
    for (unsigned tries = 0; !is_lost && !own.left_one_inside; tries++) {
        __atomic_fetch_add(&inside[thread % STRIPES].threads, 1, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&forks, __ATOMIC_SEQ_CST) || own.is_forking) {
            own.entered_at = (uintptr_t)__builtin_frame_address(0);
            return true;
        }
        memsys_unwinder_leave(thread);
        if (fork_has_taken(WAIT_FOR_FORK_NS))
            break;
        memsys_latch_pause(tries);
    }
    return false;
}

void memsys_unwinder_leave(uint32_t thread)
{
    own.entered_at = own.readable_page = 0;
    __atomic_fetch_sub(&inside[thread % STRIPES].threads, 1, __ATOMIC_RELEASE);
}

bool memsys_unwinder_is_forking(void)
{
    return own.is_forking;
}

void memsys_unwinder_before_fork(void)
{
    own.is_forking = true;
    __atomic_store_n(&fork_began_ns, memsys_clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
    __atomic_fetch_add(&forks, 1, __ATOMIC_SEQ_CST);
    for (size_t stripe = 0; stripe < STRIPES; stripe++) {
        for (unsigned tries = 0;
             !own.left_one_inside && __atomic_load_n(&inside[stripe].threads, __ATOMIC_SEQ_CST);
             tries++) {
            own.left_one_inside = fork_has_taken(WAIT_FOR_UNWINDERS_NS);
            memsys_latch_pause(tries);
        }
    }
}

void memsys_unwinder_resume_in_parent(void)
{
    own.is_forking = own.left_one_inside = false;
    __atomic_fetch_sub(&forks, 1, __ATOMIC_RELEASE);
}

void memsys_unwinder_resume_in_child(void)
{
    is_lost |= own.left_one_inside;
    own.is_forking = own.left_one_inside = false;
    forks = 0;
    memset(inside, 0, sizeof inside);
}
