/* One process of a set of totals. For the files behind stack_totals.h. */
#pragma once

#include "process/memory.h"
#include "program/collect/stack_totals.h"
#include "program/inspect/inspect.h"

typedef struct process_records {
    uint32_t slot;
    memsys_snapshot_source source; /* mapping the store afresh would be most of a look's cost */
    /* For each of the store's numbers, 1 + its number in the totals, or 0 if it is not known yet.
     */
    MEMSYS_LIST(uint32_t) modules;
} process_records;

typedef struct watched_process {
    process_records records;
    pid_t pid; /* 0 until the process has written it */
    bool is_replaced, has_ended;
    uint32_t ancestors[MOST_ANCESTORS]; /* the slots that it was forked from, the nearest first */
    size_t ancestor_count;
    double cpu_seconds;
    process_memory memory;
    int64_t own_shared; /* without the shim's records */
    /* For each row, the oldest page first, 1 + its stack's number, or 0 if it is not known yet. */
    MEMSYS_LIST(uint32_t) stacks;
} watched_process;

/* stack_numbers.c. The first returns whether the process has a store, which is then mapped. */
bool process_records_map(stack_totals *all, process_records *records);
void process_records_unmap(process_records *records);
void process_records_close(process_records *records);
/* The number in the totals of a stack in that store. */
uint32_t stack_totals_number(stack_totals *all, process_records *records, memsys_store_ref stack);

/* watched_process.c. Both add to the totals and to their `current`. The first takes the kernel's
 * counters, and returns whether the process runs. */
bool watched_process_note(stack_totals *all, watched_process *process);
void watched_process_split(stack_totals *all, watched_process *process);
/* The one that is `awaited`, if any. */
void watched_process_let_go(stack_totals *all);
