/* The resident pages of one running process, and whose they are: by the kernel's files, and by the
 * shim's table of regions. The process is not stopped. Nothing of it is in the arena. */
#pragma once

#include "base/mappings.h"
#include "base/quarantine.h"
#include "process/memory.h"
#include "profile/analyse/snapshot.h"
#include "statistics/resident.h"

/* A forked process has no records of what it inherited, but those that it came from have. */
enum { MOST_ANCESTORS = 4 };

typedef struct page_sources {
    pid_t pid;
    const char *segment;     /* the name of the file that the shim shares with us */
    memsys_range quarantine; /* as its segment_process has it */
    /* By generation: its own first, and then those of its ancestors. Any may be without a store. */
    memsys_snapshot_source stores[1 + MOST_ANCESTORS];
    uint32_t latest_times[1 + MOST_ANCESTORS]; /* a region that is younger was not inherited */
    size_t count;
} page_sources;

/* A part of one mapping that has one owner. */
typedef struct page_area {
    resident_part part; /* of its pages that hold no block; RESIDENT_RETAINED for the allocator */
    memsys_store_ref stack; /* or 0 */
    uint8_t generation;     /* of the store that has that stack */
    bool is_guess;          /* it is the allocator's after all, if it holds a block */
    bool is_inherited;      /* it may hold an ancestor's blocks */
    int64_t bytes;          /* that are resident, and in no run */
} page_area;

/* Resident pages in a row, of private memory that may hold blocks. */
typedef struct page_run {
    uint64_t start, end;
    size_t area;
    size_t first_page; /* how many pages the earlier runs have */
} page_run;

typedef struct resident_pages {
    process_memory memory; /* the kernel's counters */
    MEMSYS_LIST(page_area) areas;
    MEMSYS_LIST(page_run) runs;                  /* the lowest first */
    size_t page_count;                           /* of all runs */
    MEMSYS_LIST(memsys_quarantined) quarantined; /* with vacant places */
} resident_pages;

/* Into one that is all zeros. False if the process has ended. */
bool resident_pages_read(resident_pages *pages, const page_sources *sources);
void resident_pages_free(resident_pages *pages);
