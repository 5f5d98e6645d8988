/* Programs to record. The first argument picks one, and numbers follow. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LIVE = 1000, MOST_THREADS = 300, STACK_BYTES = 128 * 1024 };

static long calls;
static void *common[LIVE];
static pthread_barrier_t everyone;

static uint64_t draw(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return *state >> 33;
}

static void *replace_own(void *seed)
{
    void *blocks[LIVE] = {0};
    uint64_t state = (uintptr_t)seed;
    for (long i = 0; i < calls / 2; i++) {
        void **block = &blocks[draw(&state) % LIVE];
        free(*block);
        *block = malloc(16 + draw(&state) % 240);
    }
    for (size_t i = 0; i < LIVE; i++)
        free(blocks[i]);
    return NULL;
}

/* Most blocks are resized or freed by another thread than the one that allocated them. */
static void *replace_common(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    for (long i = 0; i < calls / 2; i++) {
        void *block = malloc(16 + draw(&state) % 240);
        block = __atomic_exchange_n(&common[draw(&state) % LIVE], block, __ATOMIC_ACQ_REL);
        if (block && i % 4 == 0)
            block = realloc(block, 300 + draw(&state) % 300);
        free(block);
    }
    return NULL;
}

static void *wait_for_everyone(void *unused)
{
    free(malloc(1));
    pthread_barrier_wait(&everyone);
    return unused;
}

/* The main thread is one of them. */
static void run_together(long count, void *(*function)(void *))
{
    pthread_t threads[MOST_THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    for (long i = 1; i < count; i++)
        if (pthread_create(&threads[i], &small, function, (void *)i) != 0)
            abort();
    function(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_in_turn(long count)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, replace_common, (void *)i) != 0)
            abort();
        pthread_join(thread, NULL);
    }
}

/* 7 allocs, 2 reallocs and 6 frees of 100 + 900 + 600 + 256 + 4096 + 0 + 19 + 7 = 5978 bytes. */
static void use_every_shape(void)
{
    volatile size_t too_much = PTRDIFF_MAX;
    void *blocks[] = {realloc(realloc(malloc(100), 1000), 50),
                      calloc(20, 30),
                      aligned_alloc(64, 256),
                      memalign(4096, 4096),
                      malloc(0), /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
                      strdup("a-secret-of-theirs")};
    if (malloc(too_much) || realloc(blocks[1], too_much))
        abort();
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    common[0] = realloc(common[0], 7);
}

/* Each child frees a block of its parent's, and exits with a mebibyte of its own. */
static void fork_children(long count)
{
    void *inherited = malloc(10);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            free(inherited);
            common[0] = malloc(1 << 20);
            _exit(0);
        }
        wait(NULL);
    }
    free(inherited);
}

static void kill_busy_children(long count)
{
    calls = INT32_MAX;
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child < 0)
            abort();
        if (child == 0) {
            run_together(3, replace_common);
            _exit(0);
        }
        usleep(3000);
        kill(child, SIGKILL);
        wait(NULL);
    }
}

static char *touched(char *block, size_t mebibytes)
{
    for (size_t at = 0; block && at < mebibytes << 20; at += 4096)
        ((volatile char *)block)[at] = 1;
    return block;
}

/* It asks for 1.5 GiB, and 48 MiB of that become resident. */
static void touch_little(const char *ending)
{
    common[0] = touched(malloc(512 << 20), 8);
    common[1] = touched(calloc(512, 1 << 20), 16);
    common[2] = touched(realloc(touched(malloc(256 << 20), 4), 512 << 20), 24);
    for (size_t i = 0; i < 3 && strcmp(ending, "freed") == 0; i++)
        free(common[i]);
    if (strcmp(ending, "killed") == 0)
        raise(SIGKILL);
}

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* After its calls it sleeps, and then works for so many milliseconds of CPU time. It prints the
 * nanoseconds that it used in all. */
static void allocate_and_work(long milliseconds)
{
    replace_own(NULL);
    usleep(200000);
    for (long end = cpu_microseconds() + 1000 * milliseconds; cpu_microseconds() < end;)
        continue;
    printf("%ld000\n", cpu_microseconds());
}

int main(int count, char **arguments)
{
    const char *name = count > 1 ? arguments[1] : "";
    long number = count > 2 ? strtol(arguments[2], NULL, 10) : 1;
    calls = count > 3 ? strtol(arguments[3], NULL, 10) : 0;
    if (number < 1 || number > MOST_THREADS)
        name = "";
    else
        pthread_barrier_init(&everyone, NULL, (unsigned)number);

    if (strcmp(name, "loop") == 0)
        run_together(number, replace_own);
    else if (strcmp(name, "handoff") == 0)
        run_together(number, replace_common);
    else if (strcmp(name, "crowd") == 0)
        run_together(number, wait_for_everyone);
    else if (strcmp(name, "in-turn") == 0)
        run_in_turn(number);
    else if (strcmp(name, "shapes") == 0)
        use_every_shape();
    else if (strcmp(name, "fork") == 0)
        fork_children(number);
    else if (strcmp(name, "kill") == 0)
        kill_busy_children(number);
    else if (strncmp(name, "sparse-", 7) == 0)
        touch_little(name + 7);
    else if (strcmp(name, "work") == 0)
        allocate_and_work(number);
    else if (strcmp(name, "none") != 0)
        return fputs("usage: recorded PROGRAM [THREADS_OR_CHILDREN [CALLS_EACH]]\n", stderr), 2;
    return 0;
}
