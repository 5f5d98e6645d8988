/* One function allocates a block of every small size, half on one thread and half on another, as a
 * fiber does when a scheduler moves it. Prints what each thread and the scope counted. */
#include <memsys.h>

#include <inttypes.h>
#include <pthread.h>
#include <ucontext.h>

enum { SIZES = 2048, STACK_BYTES = 1 << 20 };

static ucontext_t fiber, scheduler;
static memsys_scope scope;

static void allocate_and_yield(void)
{
    memsys_scope_begin(&scope);
    for (size_t size = 0; size < SIZES; size++) {
        if (size == SIZES / 2) {
            memsys_scope_pause(&scope);
            swapcontext(&fiber, &scheduler);
            memsys_scope_resume(&scope);
        }
        memsys_free(memsys_alloc(size), size);
    }
    memsys_scope_end(&scope);
}

static void *run_a_turn(void *unused)
{
    memsys_stats stats = {0};
    swapcontext(&scheduler, &fiber);
    memsys_thread_stats_read(&stats);
    printf("%" PRIu64 " allocs, %" PRIu64 " frees:", stats.allocs, stats.frees);
    for (size_t bucket = 0; bucket <= 11; bucket++)
        printf(" %" PRIu64, stats.sizes[bucket]);
    puts("");
    return unused;
}

int main(void)
{
    static char stack[STACK_BYTES];
    memsys_stats_enable();
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, allocate_and_yield, 0);
    run_a_turn(NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_a_turn, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 2;
    printf("scope: %" PRIu64 " allocs, %" PRIu64 " bytes\n", scope.allocs, scope.bytes);
    return 0;
}
