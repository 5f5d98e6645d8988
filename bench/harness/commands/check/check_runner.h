/* Every check is one line here, and one function that runs in a worker of its own. */
#pragma once

#include "subjects/allocators.h"

#define CONTRACT_CHECKS(X)                                                                         \
    X(entry_points, "entry-points")                                                                \
    X(alignment, "alignment")                                                                      \
    X(aligned_calls, "aligned-calls")                                                              \
    X(overlap, "overlap")                                                                          \
    X(calloc_zeroes, "calloc-zeroes")                                                              \
    X(calloc_overflow, "calloc-overflow")                                                          \
    X(realloc_grow, "realloc-grow")                                                                \
    X(realloc_shrink, "realloc-shrink")                                                            \
    X(realloc_failed, "realloc-failed")                                                            \
    X(realloc_any, "realloc-any")                                                                  \
    X(free_any, "free-any")                                                                        \
    X(sized_free, "sized-free")                                                                    \
    X(new_delete, "new-delete")                                                                    \
    X(new_failure, "new-failure")                                                                  \
    X(memory_returns, "memory-returns")                                                            \
    X(large_blocks, "large-blocks")                                                                \
    X(usable_size, "usable-size")                                                                  \
    X(zero_size, "zero-size")                                                                      \
    X(huge_size, "huge-size")                                                                      \
    X(error_codes, "errno")                                                                        \
    X(kernel_refuses, "kernel-refuses")                                                            \
    X(locked_pages, "locked-pages")                                                                \
    X(remote_free, "remote-free")                                                                  \
    X(free_after_exit, "free-after-exit")                                                          \
    X(key_destructor, "key-destructor")                                                            \
    X(many_threads, "many-threads")                                                                \
    X(fork, "fork")

#define MISUSE_CHECKS(X)                                                                           \
    X(double_free, "double-free")                                                                  \
    X(invalid_free, "invalid-free")                                                                \
    X(overrun, "overrun")                                                                          \
    X(write_after_free, "write-after-free")

#define X(function, name) void check_##function(void);
CONTRACT_CHECKS(X)
MISUSE_CHECKS(X)
#undef X

typedef struct check {
    const char *name; /* NULL ends the table */
    void (*run)(void);
    bool is_misuse;
} check;

extern const check checks[];

typedef struct check_result {
    const check *check;
    const allocator *allocator;
    /* Of the contract: ok, differs, absent, unfinished, broken, crash or hang.
     * Of a misuse: stopped, reported, unnoticed, crash or hang. Of either: skipped. */
    const char *verdict;
    bool has_failed, is_expected; /* --expect says that it fails */
    const char *call;             /* the smallest that failed, or "" */
    const char *detail;           /* may be "" */
    int64_t wall_ns;
} check_result;

/* The results are grouped by allocator, and each group has the same checks. */
typedef struct check_results {
    allocator_list allocators;
    check_result *items;
    size_t count;
} check_results;

text_list checks_known(void);
/* Returns NULL if no check has that name. */
const check *checks_find(const char *name);
static inline bool checks_is_finding(const check_result *result)
{
    return result->has_failed && !result->is_expected;
}

check_result checks_run(const check *which, const allocator *subject, int64_t patience_ns);
