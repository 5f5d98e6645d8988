/* For a program's tests: the leak check, debug mode and fault injection. Include <memsys.h>, not
 * this file. */
#ifndef MEMSYS_CHECKS_H
#define MEMSYS_CHECKS_H

#include "named.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The end fills in how far each balance has moved since the begin. */
typedef struct memsys_leak_check {
    int64_t blocks;
    int64_t refs;
    uint64_t reserved[6];
    uint64_t internal[8];
} memsys_leak_check;

/* The begin turns stats and tracking on; the end of the last open check puts them back as they
 * were. The end is MEMSYS_LEAKED if any thread's block that was allocated since the begin is still
 * live, and prints its stack to standard error. A block that was only resized is not new. If
 * tracking could not see every block, the end is not MEMSYS_OK. */
MEMSYS_API void memsys_leak_check_begin(memsys_leak_check *check);
/* Judges the blocks of one tag alone, so other threads may go on with theirs; `refs` stays 0. Tag
 * 0 is all blocks. The end is MEMSYS_NOT_FOUND for a tag that is not registered. */
MEMSYS_API void memsys_leak_check_begin_tag(memsys_leak_check *check, memsys_tag tag);
MEMSYS_API memsys_status memsys_leak_check_end(memsys_leak_check *check);

#define MEMSYS_FRESH_BYTE 0xCB
#define MEMSYS_FREED_BYTE 0xDE

/* Debug mode fills fresh and freed blocks, fences each block, and holds freed blocks back for a
 * while. A change of mode is guarded like a swap: it is refused with MEMSYS_BLOCKS_LIVE.
 * MEMSYS_DEBUG=1 in the environment starts the process in debug mode. */
MEMSYS_API memsys_status memsys_debug_enable(void);
MEMSYS_API memsys_status memsys_debug_disable(void);
MEMSYS_API bool memsys_debug_enabled(void);
/* Checks the freed blocks that are held back, and gives them to their backend. So do a swap,
 * leaving debug mode, the end of a leak check and, unless the backend is the program's own, an
 * exit. */
MEMSYS_API void memsys_debug_flush(void);

/* Add at the end only. All but the first need debug mode to be seen. */
typedef enum memsys_misuse {
    MEMSYS_BAD_HANDLE = 1, /* no such tag, counter or allocator, in a call that has no status */
    MEMSYS_DOUBLE_FREE,    /* also a realloc, acquire or release of a freed block */
    MEMSYS_FOREIGN_POINTER,
    MEMSYS_WRONG_SIZE,
    MEMSYS_WRONG_OWNER, /* freed with another tag, allocator or family than it came from */
    MEMSYS_OVERRUN,     /* at either end */
    MEMSYS_WRITE_AFTER_FREE
} memsys_misuse;

/* Misuse prints a message to standard error and aborts, unless there is a handler. When a handler
 * returns, the program goes on: a block that memsys knows is freed in the right way, and one that
 * it does not know is left alone. NULL restores the default. */
typedef void memsys_misuse_handler(memsys_misuse misuse, const void *block, const char *message,
                                   void *context);
MEMSYS_API void memsys_set_misuse_handler(memsys_misuse_handler *handler, void *context);

typedef enum memsys_fault_mode { MEMSYS_FAIL_ONCE = 0, MEMSYS_FAIL_FROM_THEN_ON } memsys_fault_mode;

/* Fails the nth allocation from now with ENOMEM, counting from 1 over all threads and every kind
 * of block. A realloc is an allocation. */
MEMSYS_API memsys_status memsys_fault_inject(uint64_t nth, memsys_fault_mode mode);
MEMSYS_API void memsys_fault_clear(void);
/* How many allocations were tried, and how many made to fail, under the latest injection. */
MEMSYS_API uint64_t memsys_fault_attempts(void);
MEMSYS_API uint64_t memsys_fault_failures(void);

#ifdef __cplusplus
}
#endif

#endif
