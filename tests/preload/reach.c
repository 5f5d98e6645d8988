/* Each kind of root, and each way to lose a block. A scenario named root_* keeps KEPT bytes through
 * that root alone, and loses LOST bytes beside them. */
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SCENARIOS(X)                                                                               \
    X(root_data)                                                                                   \
    X(root_bss)                                                                                    \
    X(root_library)                                                                                \
    X(root_stack) X(root_register) X(root_tls) X(root_key) X(root_thread_stack)                    \
        X(root_thread_register) X(root_thread_vector) X(root_thread_tls) X(root_thread_key)        \
            X(root_library_tls) X(root_mapping) X(root_raw_mapping) X(root_shared_mapping)         \
                X(root_read_only) X(root_break) X(root_interior) X(root_chain) X(root_environment) \
                    X(root_fiber) X(root_slack) X(root_result) X(root_inherited)                   \
                        X(root_after_main) X(lose_plain) X(lose_many) X(lose_list) X(lose_tree)    \
                            X(lose_cycle) X(lose_self) X(lose_empty) X(lose_large) X(lose_aligned) \
                                X(lose_past_end) X(lose_in_freed) X(lose_in_reused)                \
                                    X(lose_in_shrunk) X(lose_in_unmapped) X(lose_in_dead_frame)    \
                                        X(lose_in_thread_frame) X(lose_in_dead_thread)             \
                                            X(lose_in_arena) X(lose_in_child)                      \
                                                X(lose_before_free_chunk) X(long_list) X(resizing) \
                                                    X(waiting) X(traced) X(killed) X(serve)

enum { KEPT = 1000, LOST = 24 };

static void *volatile anchor;
static void *volatile initialized = (void *)&anchor;
static __thread void *volatile local;
static sem_t ready;

static NOT_INLINED void *fresh(size_t size)
{
    void *block = calloc(1, size);
    REQUIRE(block != NULL);
    return kept(block);
}

/* Wipes what calls have left in the stack and the scratch registers, which any scanner would find.
 */
static NOT_INLINED void wipe(void)
{
    char room[16384];
    kept(memset(room, 0, sizeof room));
    free(fresh(1));
    kept(memset(room, 0, sizeof room));
}

static NOT_INLINED void lose(void)
{
    fresh(LOST);
}

static NOT_INLINED void keep_in(void *volatile *place)
{
    *place = fresh(KEPT);
    lose();
}

static __attribute__((noreturn)) void rest(void)
{
    sem_post(&ready);
    for (;;)
        pause();
}

static void leave_running(void *(*run)(void *), void *argument)
{
    sem_init(&ready, 0, 0);
    start_thread(run, argument);
    while (sem_wait(&ready) != 0)
        continue;
}

static void *map(int flags)
{
    void *pages = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

SCENARIO(root_data)
{
    keep_in(&initialized);
}

SCENARIO(root_bss)
{
    keep_in(&anchor);
}

static void *volatile *place_in(const char *library, const char *name)
{
    void *loaded = dlopen(library, RTLD_NOW);
    REQUIRE(loaded != NULL);
    return ((void *volatile *(*)(void))dlsym(loaded, name))();
}

SCENARIO(root_library)
{
    keep_in(place_in(arguments[0], "global_place"));
}

SCENARIO(root_library_tls)
{
    keep_in(place_in(arguments[0], "local_place"));
}

SCENARIO(root_stack)
{
    void *volatile block;
    keep_in(&block);
    wipe();
    exit(0);
}

static NOT_INLINED uintptr_t disguised(void)
{
    lose();
    return ~(uintptr_t)fresh(KEPT);
}

#ifdef __aarch64__
#define LASTING_REGISTER "x21"
#define UNMASK "mvn %0, %0"
#define SPIN_WITH_VECTOR "mvn %0, %0; fmov d7, %0; mov %0, 0; 1: b 1b"
#else
#define LASTING_REGISTER "r13"
#define UNMASK "not %0"
#define SPIN_WITH_VECTOR "not %0; movq %0, %%xmm7; xor %0, %0; 1: pause; jmp 1b"
#endif

/* The compiler takes neither call for the end, so the value stays in its register. */
static NOT_INLINED void hold_in_register(void (*volatile end)(int))
{
    uintptr_t masked = disguised();
    wipe();
    register uintptr_t block __asm__(LASTING_REGISTER) = masked;
    __asm__ volatile(UNMASK : "+r"(block));
    end(0);
    __asm__ volatile("" : : "r"(block));
}

SCENARIO(root_register)
{
    hold_in_register(exit);
}

SCENARIO(root_tls)
{
    keep_in(&local);
}

/* Past the first 32, a key's value is in a block of libc's. */
static NOT_INLINED void keep_in_key(void)
{
    pthread_key_t key;
    for (int i = 0; i < 40; i++)
        REQUIRE(pthread_key_create(&key, NULL) == 0);
    REQUIRE(pthread_setspecific(key, fresh(KEPT)) == 0);
    lose();
}

SCENARIO(root_key)
{
    keep_in_key();
}

static void rest_for(int status)
{
    (void)status;
    rest();
}

static void *hold(void *how)
{
    void *volatile block = NULL;
    if (strcmp(how, "register") == 0)
        hold_in_register(rest_for);
    else if (strcmp(how, "key") == 0)
        keep_in_key();
    else
        keep_in(strcmp(how, "tls") == 0 ? &local : &block);
    wipe();
    rest();
}

static void *spin(void *unused)
{
    uintptr_t masked = disguised();
    wipe();
    sem_post(&ready);
    __asm__ volatile(SPIN_WITH_VECTOR : "+r"(masked));
    return unused;
}

SCENARIO(root_thread_stack)
{
    leave_running(hold, (char[]){"stack"});
}

SCENARIO(root_thread_register)
{
    leave_running(hold, (char[]){"register"});
}

SCENARIO(root_thread_tls)
{
    leave_running(hold, (char[]){"tls"});
}

SCENARIO(root_thread_key)
{
    leave_running(hold, (char[]){"key"});
}

/* A thread's clock tells when it has reached its loop. */
SCENARIO(root_thread_vector)
{
    leave_running(spin, NULL);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 100;)
        usleep(1000);
}

SCENARIO(root_mapping)
{
    keep_in((void **)map(MAP_PRIVATE) + 70000);
}

SCENARIO(root_raw_mapping)
{
    keep_in((void **)syscall(SYS_mmap, 0L, 4096L, (long)(PROT_READ | PROT_WRITE),
                             (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L));
}

SCENARIO(root_shared_mapping)
{
    keep_in(map(MAP_SHARED));
}

SCENARIO(root_read_only)
{
    void *pages = map(MAP_PRIVATE);
    keep_in(pages);
    REQUIRE(mprotect(pages, 4096, PROT_READ) == 0);
}

/* The heap grows on both sides of it. */
SCENARIO(root_break)
{
    free(fresh(1));
    keep_in(sbrk(4096));
    void *blocks[40];
    for (int i = 0; i < 40; i++)
        blocks[i] = fresh(60000);
    for (int i = 0; i < 39; i++)
        free(blocks[i]);
    free(realloc(blocks[39], 1));
}

SCENARIO(root_interior)
{
    keep_in(&anchor);
    anchor = (char *)anchor + KEPT - 1;
}

SCENARIO(root_chain)
{
    void *volatile *link = &anchor;
    for (int i = 0; i < 10; i++)
        link = (void **)(*link = fresh(KEPT / 10)) + i;
    lose();
}

SCENARIO(root_environment)
{
    REQUIRE(getenv("PATH") && putenv(strcpy(fresh(KEPT), "PATH=/")) == 0);
    lose();
}

static ucontext_t outside, inside;

static void on_fiber(void)
{
    exit(0);
}

SCENARIO(root_fiber)
{
    void *volatile block;
    keep_in(&block);
    wipe();
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = map(MAP_PRIVATE), .ss_size = 1 << 20};
    makecontext(&inside, on_fiber, 0);
    swapcontext(&outside, &inside);
}

/* 9 bytes are 16 or more on every allocator. */
SCENARIO(root_slack)
{
    void **table = anchor = fresh(9);
    REQUIRE(malloc_usable_size(table) >= 16);
    table[1] = fresh(KEPT - 9);
    lose();
}

static void *give(void *unused)
{
    (void)unused;
    lose();
    return fresh(KEPT);
}

/* The thread has ended, and could still be joined. */
SCENARIO(root_result)
{
    clockid_t clock;
    pthread_t thread = start_thread(give, NULL);
    while (pthread_getcpuclockid(thread, &clock) == 0)
        usleep(1000);
}

static void in_child(void (*run)(void))
{
    pid_t child = fork();
    if (child == 0) {
        run();
        wipe();
        exit(0);
    }
    REQUIRE(waitpid(child, NULL, 0) == child);
}

static void hang_on_inherited(void)
{
    void **table = anchor;
    table[0] = fresh(KEPT / 2);
    table[1] = realloc(table[1], 5000);
    ((void **)table[1])[600] = fresh(KEPT / 2);
    lose();
}

static void descend(void)
{
    in_child(hang_on_inherited);
}

SCENARIO(root_inherited)
{
    void **table = anchor = fresh(64);
    table[1] = fresh(64);
    in_child(descend);
    free(table[1]);
    free(table);
}

static void *outlive(void *first)
{
    REQUIRE(pthread_join(*(pthread_t *)first, NULL) == 0);
    keep_in(&local);
    wipe();
    exit(0);
}

SCENARIO(root_after_main)
{
    static pthread_t first;
    first = pthread_self();
    start_thread(outlive, &first);
    pthread_exit(NULL);
}

SCENARIO(lose_plain)
{
    lose();
}

/* They are not set, so each holds what its allocator left there. */
SCENARIO(lose_many)
{
    for (int i = 0; i < 1000; i++)
        kept(malloc(LOST));
}

static NOT_INLINED void *list_of(long length)
{
    void *head = NULL;
    while (length--) {
        void **node = fresh(LOST);
        *node = head;
        head = node;
    }
    return head;
}

SCENARIO(lose_list)
{
    list_of(100);
}

static NOT_INLINED void *tree_of(int depth)
{
    void **node = fresh(LOST);
    for (int i = 0; depth && i < 2; i++)
        node[i] = tree_of(depth - 1);
    return node;
}

SCENARIO(lose_tree)
{
    tree_of(3);
}

SCENARIO(lose_cycle)
{
    void **first = fresh(LOST);
    void **second = *first = fresh(1000);
    *second = first;
}

SCENARIO(lose_self)
{
    void **block = fresh(LOST);
    *block = block;
}

SCENARIO(lose_empty)
{
    anchor = malloc(0);
    kept(malloc(0));
}

SCENARIO(lose_large)
{
    ((void **)fresh(40 << 20))[4 << 20] = fresh(LOST);
}

SCENARIO(lose_aligned)
{
    kept(aligned_alloc(4096, 4096));
    kept(aligned_alloc(1 << 20, 1 << 20));
}

SCENARIO(lose_past_end)
{
    anchor = (char *)fresh(LOST) + LOST;
}

SCENARIO(lose_in_freed)
{
    for (size_t size = 64; size <= 1 << 20; size *= 4) {
        void **holder = fresh(size);
        holder[5] = fresh(LOST);
        free(kept(holder));
    }
}

SCENARIO(lose_in_reused)
{
    void **holder = fresh(200);
    holder[20] = fresh(LOST);
    free(kept(holder));
    anchor = malloc(200);
}

SCENARIO(lose_in_shrunk)
{
    void **holder = fresh(200);
    holder[24] = fresh(LOST);
    anchor = realloc(kept(holder), 192);
}

SCENARIO(lose_in_unmapped)
{
    void **pages = map(MAP_PRIVATE);
    *pages = fresh(LOST);
    munmap(pages, 1 << 20);
}

static NOT_INLINED void *litter(void *unused)
{
    void *volatile copies[8192];
    copies[0] = fresh(LOST);
    for (int i = 1; i < 4096; i++)
        copies[i] = copies[0];
    return unused;
}

SCENARIO(lose_in_dead_frame)
{
    litter(NULL);
}

static void *litter_and_rest(void *unused)
{
    litter(unused);
    wipe();
    rest();
}

SCENARIO(lose_in_thread_frame)
{
    leave_running(litter_and_rest, NULL);
}

static void *litter_and_end(void *unused)
{
    litter(unused);
    local = fresh(LOST);
    return fresh(LOST);
}

SCENARIO(lose_in_dead_thread)
{
    REQUIRE(pthread_join(start_thread(litter_and_end, fresh(LOST)), NULL) == 0);
}

static void *free_holders(void *arguments)
{
    lose_in_freed(arguments);
    wipe();
    rest();
}

/* Another thread has a heap and a cache of its own. */
SCENARIO(lose_in_arena)
{
    leave_running(free_holders, NULL);
}

static void drop_holder(void)
{
    ((void **)anchor)[5] = fresh(LOST);
    free(anchor);
    anchor = NULL;
}

SCENARIO(lose_in_child)
{
    anchor = fresh(64);
    in_child(drop_holder);
    free(anchor);
}

/* glibc points to the free chunk, whose header is the last word of the block before it. */
SCENARIO(lose_before_free_chunk)
{
    fresh(5000);
    void *gap = fresh(5000);
    fresh(5000);
    free(gap);
}

/* LENGTH kept|lost */
SCENARIO(long_list)
{
    anchor = list_of(atol(arguments[0]));
    if (strcmp(arguments[1], "lost") == 0)
        anchor = NULL;
}

static void *resize_for_ever(void *unused)
{
    void **table = fresh(800);
    for (int i = 0; i < 100; i++)
        table[i] = fresh(LOST);
    sem_post(&ready);
    for (size_t turn = 0;; turn++)
        REQUIRE((table = realloc(table, turn % 2 ? 800 : 300000)) != NULL);
    return unused;
}

SCENARIO(resizing)
{
    for (int i = 0; i < 2; i++)
        leave_running(resize_for_ever, NULL);
}

static void *wait_for_nothing(void *unused)
{
    int events = epoll_create1(0);
    sem_post(&ready);
    epoll_wait(events, &(struct epoll_event){0}, 1, -1);
    abort();
    return unused;
}

static ssize_t write_late(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    sigset_t mask;
    usleep(30000);
    REQUIRE(sigprocmask(0, NULL, &mask) == 0 && !sigismember(&mask, SIGTERM));
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    return write(STDOUT_FILENO, text, size);
}

/* Streams are flushed after the scan, which leaves the thread time to notice it. */
SCENARIO(waiting)
{
    leave_running(wait_for_nothing, NULL);
    usleep(10000);
    fputs("undisturbed\n", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_late}));
}

static void *be_traced(void *unused)
{
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    kept(unused);
    rest();
}

/* The parent is the debugger, and must collect the thread too. */
SCENARIO(traced)
{
    if (fork() == 0) {
        lose();
        leave_running(be_traced, NULL);
        exit(0);
    }
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
}

SCENARIO(killed)
{
    if (fork() == 0) {
        keep_in(&anchor);
        raise(SIGKILL);
    }
    wait(NULL);
}

/* Until it is killed. */
SCENARIO(serve)
{
    leave_running(wait_for_nothing, NULL);
    leave_running(resize_for_ever, NULL);
    hold_in_register(rest_for);
}

/* With WIPE set, it wipes the stack for the sake of scanners that read the frames of exit. */
int main(int count, char **arguments)
{
#define X(name)                                                                                    \
    if (count > 1 && strcmp(arguments[1], #name) == 0)                                             \
        name(arguments + 2);                                                                       \
    else
    SCENARIOS(X) return 64;
#undef X
    if (getenv("WIPE"))
        wipe();
    return 0;
}
