/* Programs whose resident memory has known parts. */
// clang-format off
#define SCENARIOS(X) \
    X(every_part) X(daemonized) X(forked) X(unseen) X(arenas) X(churn_mappings) X(large_heap) \
    X(file_backed) X(forking)
// clang-format on
#include "resident.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

/* 16 MiB, and a block of which 1 MiB is touched. */
static NOT_INLINED void keep(void)
{
    for (size_t i = 0; i < 1024; i++)
        filled(malloc(16 << 10), 16 << 10);
    filled(malloc(200 * MIB), MIB);
}

static NOT_INLINED void *pin(void)
{
    return kept(malloc(8));
}

/* A small block stays on each page of 8 MiB, and below the last one 6 MiB are free. */
static NOT_INLINED void leave_holes(void)
{
    enum { PINS = 4096, WHOLE = 96 };
    static void *blocks[PINS + WHOLE];
    for (size_t i = 0; i < PINS + WHOLE; i++) {
        size_t size = i < PINS ? 2000 : 64 << 10;
        blocks[i] = filled(malloc(size), size);
        if (i < PINS || i == PINS + WHOLE - 1)
            pin();
    }
    for (size_t i = 0; i < PINS + WHOLE; i++)
        free(blocks[i]);
}

/* Of 1 GiB, 14 MiB are written and 2 of those unmapped again. What is only read takes no memory. */
static NOT_INLINED char *reserve(void)
{
    char *pages = filled(map(1024 * MIB, PRIVATE | MAP_NORESERVE, -1), 14 * MIB);
    REQUIRE(munmap(pages + 4 * MIB, 2 * MIB) == 0);
    for (size_t at = 100 * MIB; at < 132 * MIB; at += PAGE)
        (void)*(volatile char *)&pages[at];
    return pages;
}

/* The kernel makes one mapping of this and its two neighbours. */
static NOT_INLINED void fill_gap(char *place)
{
    long pages = syscall(SYS_mmap, place, 2 * MIB, PROT_READ | PROT_WRITE,
                         PRIVATE | MAP_NORESERVE | MAP_FIXED, -1, 0);
    madvise((void *)pages, 2 * MIB, MADV_NOHUGEPAGE);
    filled((void *)pages, 2 * MIB);
}

static NOT_INLINED void enlarge(void *pages)
{
    filled(mremap(pages, MIB, 5 * MIB, MREMAP_MAYMOVE), 5 * MIB);
}

static NOT_INLINED void take_break(void)
{
    filled(sbrk(4 * MIB), 4 * MIB);
    sbrk(-(intptr_t)MIB);
}

static NOT_INLINED void attach(void)
{
    int id = shmget(IPC_PRIVATE, 2 * MIB, 0600);
    filled(shmat(id, NULL, 0), 2 * MIB);
    shmctl(id, IPC_RMID, NULL);
}

static void *use_stack_and_stay(void *ready)
{
    use_stack((void *)MIB);
    pthread_barrier_wait(ready);
    pause();
    return NULL;
}

static NOT_INLINED void start_helper(void)
{
    static pthread_barrier_t ready;
    pthread_t thread;
    pthread_barrier_init(&ready, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, use_stack_and_stay, &ready) == 0);
    pthread_barrier_wait(&ready);
}

/* With an argument, it stays once it has written the file of that name. */
SCENARIO(every_part)
{
    keep();
    leave_holes();
    fill_gap(reserve() + 4 * MIB);
    enlarge(map(MIB, PRIVATE, -1));
    take_break();
    share(7 * MIB);
    attach();
    start_helper();
    if (arguments[0] && close(creat(arguments[0], 0600)) == 0)
        sleep(60);
}

/* All that the daemon has is its grandparent's, which is gone by the time it writes the file. */
SCENARIO(daemonized)
{
    keep();
    reserve();
    pid_t first = getpid();
    for (int i = 0; i < 2; i++)
        if (fork() != 0)
            _exit(0);
    while (getppid() == first || kill(first, 0) == 0)
        usleep(1000);
    usleep(300000);
    close(creat(arguments[0], 0600));
    sleep(60);
}

/* It ends while a child shares its pages, some of which were only read. */
SCENARIO(forked)
{
    int ends[2];
    reserve();
    REQUIRE(pipe(ends) == 0);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0 && close(ends[1]) == 0)
        syscall(SYS_exit_group, read(ends[0], ends, 1));
}

/* Its pages go from its own to shared and back all the time, once it has written the file. */
SCENARIO(forking)
{
    reserve();
    close(creat(arguments[0], 0600));
    for (;;) {
        if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
            syscall(SYS_exit_group, 0);
        wait(NULL);
    }
}

/* As the runtime of Go does, it maps 9 MiB by a call that no hook sees. */
SCENARIO(unseen)
{
    __typeof__(mmap) *bare = (__typeof__(mmap) *)dlsym(dlopen("libc.so.6", RTLD_NOW), "mmap");
    filled(bare((void *)0xc000000000, 9 * MIB, PROT_READ | PROT_WRITE, PRIVATE, -1, 0), 9 * MIB);
}

static void *free_everything(void *nothing)
{
    enum { BLOCKS = 100000 };
    void **list = NULL;
    for (size_t i = 0; i < BLOCKS; i++) {
        void **block = filled(malloc(100), 100);
        *block = list;
        list = block;
    }
    for (void **next; list; list = next) {
        next = *list;
        free((void *)list);
    }
    return nothing;
}

/* A thread leaves 10 MB of the allocator's pages without a single live block. */
SCENARIO(arenas)
{
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_TOP_PAD, 32 << 20);
    pthread_join(start_thread(free_everything, NULL), NULL);
}

static void *map_and_unmap(void *nothing)
{
    for (size_t i = 0; i < 10000; i++)
        munmap(mmap((void *)((i + 1) << 30), PAGE, PROT_NONE, PRIVATE, -1, 0), PAGE);
    return nothing;
}

/* Two threads map at ever new addresses, as V8 does. */
SCENARIO(churn_mappings)
{
    pthread_t thread = start_thread(map_and_unmap, NULL);
    map_and_unmap(NULL);
    pthread_join(thread, NULL);
    share(MIB);
}

/* Usage: large_heap BLOCKS SIZE FILE. It frees and replaces a random half, so that the records are
 * in no order, and stays once it has written the file. */
SCENARIO(large_heap)
{
    size_t count = strtoul(arguments[0], NULL, 10), size = strtoul(arguments[1], NULL, 10);
    void **blocks = kept(calloc(count, sizeof *blocks));
    for (size_t i = 0; i < count; i++)
        blocks[i] = filled(malloc(size), 1);
    for (size_t round = 0, at = 0; round < count / 2000; round++) {
        size_t places[1000];
        for (size_t i = 0; i < 1000; i++) {
            places[i] = at = (at + 2654435761) % count;
            free(blocks[at]);
        }
        for (size_t i = 0; i < 1000; i++)
            blocks[places[i]] = filled(malloc(size), 1);
    }
    close(creat(arguments[2], 0600));
    for (;; usleep(1000))
        free(kept(malloc(size)));
}

static NOT_INLINED void write_unlinked(const char *folder, size_t size, int sharing)
{
    char *path;
    REQUIRE(asprintf(&path, "%s/memsys-XXXXXX", folder) > 0);
    int file = mkstemp(path);
    REQUIRE(unlink(path) == 0 && ftruncate(file, (off_t)size) == 0);
    filled(map(size, sharing, file), size);
}

/* It has 8 MiB of a file on disk and 16 of static data, 4 of shared memory, and 12 of its own
 * copies. With an argument, it stays once it has written the file of that name. */
SCENARIO(file_backed)
{
    static char zeroed[16 * MIB];
    filled(zeroed, sizeof zeroed);
    write_unlinked(".", 8 * MIB, MAP_SHARED);
    write_unlinked("/dev/shm", 4 * MIB, MAP_SHARED);
    write_unlinked(".", 12 * MIB, MAP_PRIVATE);
    if (arguments[0] && close(creat(arguments[0], 0600)) == 0)
        sleep(60);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
