/* Each kind of root. A scenario keeps KEPT bytes through that root alone, and loses LOST bytes. */
#include "reach.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
static void *volatile initialized = (void *)&anchor;
static __thread void *volatile local;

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

/* LeakSanitizer has to be told of memory that a program maps itself. */
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak));

static void keep_in_mapped(void **place)
{
    if (__lsan_register_root_region)
        __lsan_register_root_region(place, sizeof *place);
    keep_in(place);
}

SCENARIO(root_mapping)
{
    keep_in_mapped((void **)map(MAP_PRIVATE) + 70000);
}

SCENARIO(root_raw_mapping)
{
    keep_in_mapped((void **)syscall(SYS_mmap, 0L, 4096L, (long)(PROT_READ | PROT_WRITE),
                                    (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L));
}

SCENARIO(root_shared_mapping)
{
    keep_in_mapped(map(MAP_SHARED));
}

SCENARIO(root_read_only)
{
    void *pages = map(MAP_PRIVATE);
    keep_in_mapped(pages);
    REQUIRE(mprotect(pages, 4096, PROT_READ) == 0);
}

/* The heap grows on both sides of it. */
SCENARIO(root_break)
{
    free(fresh(1));
    keep_in_mapped(sbrk(4096));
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

/* As the pointer to an empty array of C++ objects, which follows the array's length. */
SCENARIO(root_past_end)
{
    keep_in(&anchor);
    anchor = (char *)anchor + KEPT;
}

SCENARIO(root_tagged)
{
    uintptr_t *first = fresh(KEPT / 2);
    *first = (uintptr_t)fresh(KEPT / 2) | (uintptr_t)0xfff9 << 48;
    anchor = (void *)((uintptr_t)first | (uintptr_t)7 << 48);
    lose();
}

static void keep_in_absent(size_t size)
{
    void **pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    keep_in_mapped(pages + size / sizeof *pages - 1);
    REQUIRE(madvise(pages, size, MADV_DONTNEED) == 0);
}

SCENARIO(root_absent_page)
{
    keep_in_absent(8192);
}

SCENARIO(root_absent_in_large)
{
    keep_in_absent(80 << 20);
}

/* malloc goes on in the same page. */
SCENARIO(root_odd_break)
{
    free(fresh(1));
    keep_in_mapped(sbrk(40));
    void *blocks[40];
    for (int i = 0; i < 40; i++)
        blocks[i] = fresh(30000);
    for (int i = 0; i < 40; i++)
        free(blocks[i]);
}

/* Each block has a mapping to itself, and no quarantine holds as many. */
static void leave_pages_behind(void)
{
    mallopt(M_MMAP_THRESHOLD, 4096);
    mallopt(M_TOP_PAD, 0);
    free(fresh(1));
    static void *blocks[600];
    for (int i = 0; i < 600; i++)
        blocks[i] = kept(malloc(100000));
    for (int i = 0; i < 600; i++)
        free(blocks[i]);
    memset(blocks, 0, sizeof blocks);
}

SCENARIO(root_mapping_after_malloc)
{
    leave_pages_behind();
    keep_in_mapped((void **)map(MAP_PRIVATE) + 70000);
}

SCENARIO(root_stack_after_malloc)
{
    leave_pages_behind();
    leave_running(hold, (char[]){"stack"});
}

SCENARIO(root_library_after_malloc)
{
    leave_pages_behind();
    root_library(arguments);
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

static NOT_INLINED void exit_on(void *stack, size_t size)
{
    void *volatile block;
    keep_in(&block);
    wipe();
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    makecontext(&inside, on_fiber, 0);
    swapcontext(&outside, &inside);
}

SCENARIO(root_fiber)
{
    exit_on(map(MAP_PRIVATE), 1 << 20);
}

/* The frame that holds the block lies below the fiber's stack pointer. */
SCENARIO(root_fiber_in_frame)
{
    char stack[1 << 16];
    exit_on(stack, sizeof stack);
}

/* 9 bytes are 16 or more on every allocator but a checker's own. */
SCENARIO(root_slack)
{
    void **table = anchor = fresh(9);
    table[malloc_usable_size(table) >= 16] = fresh(KEPT - 9);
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

static void hang_on_inherited(void)
{
    void **table = anchor;
    table[0] = fresh(KEPT / 2);
    table[1] = realloc(table[1], KEPT / 4);
    ((void **)table[1])[20] = fresh(KEPT / 4);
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

/* NOLINTEND(clang-analyzer-unix.Malloc) */

// clang-format off
#define SCENARIOS(X) \
    X(root_data) X(root_bss) X(root_library) X(root_library_tls) X(root_stack) X(root_register) \
    X(root_tls) X(root_key) X(root_thread_stack) X(root_thread_register) X(root_thread_tls) \
    X(root_thread_key) X(root_thread_vector) X(root_mapping) X(root_raw_mapping) \
    X(root_shared_mapping) X(root_read_only) X(root_break) X(root_interior) X(root_chain) \
    X(root_environment) X(root_fiber) X(root_slack) X(root_result) X(root_inherited) \
    X(root_after_main) X(root_past_end) X(root_tagged) X(root_absent_page) \
    X(root_absent_in_large) X(root_odd_break) X(root_mapping_after_malloc) \
    X(root_stack_after_malloc) X(root_library_after_malloc) X(root_fiber_in_frame)
// clang-format on
WIPING_MAIN
