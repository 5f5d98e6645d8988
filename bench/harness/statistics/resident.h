/* The parts of a process's resident memory. Every resident byte belongs to one.
 *
 * The last two stand in for parts that cannot be told apart: `heap` where not every block has a
 * record, and `anonymous` where the process has no shim. */
#pragma once

#define RESIDENT_PART_LIST(X)                                                                      \
    X(LIVE, "live", "live blocks")                                                                 \
    X(PINNED, "pinned", "free bytes and headers on pages that hold a live block")                  \
    X(RETAINED, "retained", "the allocator's pages with no live block")                            \
    X(MAPPED, "mapped", "private memory that the program mapped")                                  \
    X(STACKS, "stacks", "threads' stacks")                                                         \
    X(SHARED, "shared", "shared memory")                                                           \
    X(FILES, "files", "code, static data and mapped files")                                        \
    X(MEMSYS, "memsys", "the tables of memsys")                                                    \
    X(OTHER, "other", "the rest")                                                                  \
    X(HEAP, "heap", "the allocator's pages, live or free")                                         \
    X(ANONYMOUS, "anonymous", "other private memory")
#define RESIDENT_PART_ID(id, name, meaning) RESIDENT_##id,

typedef enum resident_part {
    RESIDENT_PART_LIST(RESIDENT_PART_ID) RESIDENT_PARTS,
    RESIDENT_NO_PART = RESIDENT_PARTS
} resident_part;

/* The names are those of the JSON, and end with NULL. */
extern const char *const resident_part_names[], *const resident_part_meanings[];
