/* Prints what each call of the embedding interface costs on one thread, with stats off and on,
 * beside a bare malloc and free. Each figure is the best of many short, interleaved rounds. */
#include <memsys.h>

#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 40, REPEATS = 100000, SIZE = 64 };

static memsys_tag tag;
static memsys_counter sum;
static memsys_ref *held;
static memsys_scope scope;

#define CASES(X)                                                                                   \
    X(malloc_free, free(malloc(SIZE)))                                                             \
    X(alloc_free, memsys_free(memsys_alloc(SIZE), SIZE))                                           \
    X(calloc_free, free(calloc(1, SIZE)))                                                          \
    X(zeroed_free, memsys_free(memsys_alloc_zeroed(1, SIZE), SIZE))                                \
    X(tagged_alloc_free, memsys_tagged_free(tag, memsys_tagged_alloc(tag, SIZE), SIZE))            \
    X(unsized_malloc_free, memsys_unsized_free(memsys_unsized_malloc(SIZE)))                       \
    X(ref_create_release, memsys_ref_release(memsys_ref_create(SIZE, NULL)))                       \
    X(ref_acquire_release, (memsys_ref_acquire(held), memsys_ref_release(held)))                   \
    X(scope_begin_end, (memsys_scope_begin(&scope), memsys_scope_end(&scope)))                     \
    X(sum_add, memsys_sum_add(sum, 1))

#define X(name, calls)                                                                             \
    static void name(void)                                                                         \
    {                                                                                              \
        for (int i = 0; i < REPEATS; i++)                                                          \
            calls;                                                                                 \
    }
CASES(X)
#undef X

static struct {
    const char *name;
    void (*repeat)(void);
    double best_ns[2];
} cases[] = {
#define X(name, calls) {#name, name, {1e9, 1e9}},
    CASES(X)
#undef X
};

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
    size_t count = sizeof cases / sizeof *cases;
    memsys_tag_register("tag", 0, &tag);
    memsys_counter_register("sum", MEMSYS_SUM, 0, &sum);
    held = memsys_ref_create(SIZE, NULL);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        (round % 2 ? memsys_stats_enable : memsys_stats_disable)();
        for (size_t i = 0; i < count; i++) {
            double start = now_ns();
            cases[i].repeat();
            double ns = (now_ns() - start) / REPEATS;
            if (ns < cases[i].best_ns[round % 2])
                cases[i].best_ns[round % 2] = ns;
        }
    }
    printf("%-22s %8s %8s\n", "calls", "off, ns", "on, ns");
    for (size_t i = 0; i < count; i++)
        printf("%-22s %8.1f %8.1f\n", cases[i].name, cases[i].best_ns[0], cases[i].best_ns[1]);
    memsys_ref_release(held);
    return 0;
}
