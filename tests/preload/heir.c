/* A forked child with a large inherited heap. The program prints how many bytes the child's scan
 * has read, as a percentage of that heap. */
#include "reach.h"

#include <dlfcn.h>
#include <sys/syscall.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
enum { BLOCKS = 40000, SIZE = 1000 };

static long *bytes_read;
static void **holder;

/* The scan reads all memory through this function, from a helper that shares the child's. */
typedef long system_call(long number, long a, long b, long c, long d, long e, long f);
__attribute__((visibility("default"))) system_call counting_syscall __asm__("syscall");

long counting_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    static system_call *next;
    if (!next)
        next = (system_call *)dlsym(RTLD_NEXT, "syscall");
    long result = next(number, a, b, c, d, e, f);
    if (bytes_read && number == SYS_process_vm_readv && result > 0)
        *bytes_read += result;
    return result;
}

static void fork_over_heap(void (*child)(void))
{
    for (int i = 0; i < BLOCKS; i++) {
        void **block = memset(fresh(SIZE), 1, SIZE);
        *block = holder;
        holder = block;
    }
    bytes_read = map(MAP_SHARED);
    in_child(child);
    printf("%ld\n", *bytes_read * 100 / BLOCKS / SIZE);
}

static void keep_in_variable(void)
{
    anchor = fresh(KEPT);
}

static void keep_in_inherited(void)
{
    holder[1] = fresh(KEPT);
}

static void drop_heap(void)
{
    keep_in_inherited();
    holder = NULL;
}

SCENARIO(in_variable)
{
    fork_over_heap(keep_in_variable);
}

SCENARIO(in_inherited)
{
    fork_over_heap(keep_in_inherited);
}

SCENARIO(loses_own)
{
    fork_over_heap(lose);
}

/* Only the whole heap can show that nothing leads to the holder. */
SCENARIO(loses_holder)
{
    fork_over_heap(drop_heap);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

#define SCENARIOS(X) X(in_variable) X(in_inherited) X(loses_own) X(loses_holder)
SCENARIO_MAIN
