/* The memory through which recorded programs hand their calls to the harness. Both come from one
 * build, so the layout is private.
 *
 * Each thread writes to a ring of its own. The rings can be merged because every entry has a
 * ticket, drawn from a counter that its address picks: a free draws before the allocator sees it
 * and an allocation afterwards, so the tickets of one address are in the order of its lives.
 * Threads that work on different memory seldom share a counter.
 *
 * Owners hold robust mutexes, which the kernel releases however a thread ends: after its last key
 * destructor, at an exec, or in a kill.
 */
#pragma once

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { RECORD_RINGS = 256, RECORD_RING_ENTRIES = 16384, RECORD_COUNTERS = 1024 };
/* Of a block of this size or more, the recorder asks the kernel how much of it is resident. */
enum { RECORD_LARGE_BYTES = 16384 };

typedef enum record_kind {
    RECORD_THREAD, /* a thread took the ring; it has no ticket, and `address` is its process */
    RECORD_ALLOC,
    RECORD_ALLOC_ZEROED,
    RECORD_ALLOC_ALIGNED,
    RECORD_TOUCHED, /* `size` bytes of a live block are resident */
    RECORD_FREE,
    RECORD_REALLOC_BEGIN,
    RECORD_REALLOC_END,
    RECORD_REALLOC_FAILED
} record_kind;

typedef struct record_entry {
    uint64_t address;
    uint64_t size;
    uint32_t ticket;
    uint8_t kind;
    uint8_t alignment_log2;
} record_entry;

#define RECORD_OWN_LINE __attribute__((aligned(128)))

/* Positions count entries since the start, and wrap. */
typedef struct record_ring {
    RECORD_OWN_LINE pthread_mutex_t owner;
    uint32_t process;                 /* the latest owner's */
    RECORD_OWN_LINE uint32_t written; /* what the harness may read */
    uint32_t claimed;                 /* one more, while an entry is being written */
    RECORD_OWN_LINE uint32_t read;
    uint32_t writer_sleeps; /* a futex */
} record_ring;

typedef enum record_fault {
    RECORD_NO_FAULT,
    RECORD_TOO_MANY_THREADS,
    RECORD_REENTERED,
    RECORD_SANDBOXED,
    RECORD_NO_MEMORY
} record_fault;

typedef struct record_region {
    pthread_mutex_t reader; /* held while the harness reads */
    uint32_t processes;     /* numbered from 1; an exec starts a new one */
    uint32_t rings_used;
    uint32_t fault;
    int64_t charged_ns; /* CPU time that programs are known to have spent on our work */
    RECORD_OWN_LINE uint32_t reader_sleeps; /* a futex */
    record_ring rings[RECORD_RINGS];
    record_entry entries[RECORD_RINGS][RECORD_RING_ENTRIES];
} record_region;

#define RECORD_REGION_BYTES ((sizeof(record_region) + 0xffff) & ~(size_t)0xffff)

/* Allocators give threads memory in runs of 64 KiB or more. */
static inline size_t record_counter_of(uint64_t address)
{
    return (size_t)(((address >> 16) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) % RECORD_COUNTERS;
}

/* Takes the mutex unless a living thread holds it. */
static inline bool record_try_own(pthread_mutex_t *mutex)
{
    int result = pthread_mutex_trylock(mutex);
    if (result == EOWNERDEAD)
        result = pthread_mutex_consistent(mutex);
    return result == 0;
}

static inline bool record_is_owned(pthread_mutex_t *mutex)
{
    if (!record_try_own(mutex))
        return true;
    pthread_mutex_unlock(mutex);
    return false;
}

/* Sleeps while the flag is set, for less than a second. It is no cancellation point. */
static inline void record_sleep(uint32_t *flag, long nanoseconds)
{
    syscall(SYS_futex, flag, FUTEX_WAIT, 1, &(struct timespec){.tv_nsec = nanoseconds}, NULL, 0);
}

static inline void record_wake(uint32_t *flag)
{
    if (__atomic_load_n(flag, __ATOMIC_SEQ_CST) && __atomic_exchange_n(flag, 0, __ATOMIC_SEQ_CST))
        syscall(SYS_futex, flag, FUTEX_WAKE, 1, NULL, NULL, 0);
}
