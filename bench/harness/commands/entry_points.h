/* The calls that an allocator may define. Each is one row, from which it is found, called, spelt
 * and paired with the others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The arguments, in order: p a block, s a size, c a count, a an alignment, o where the block is to
 * be put, and t std::nothrow. */
// clang-format off
#define ENTRIES(X) \
    X(MALLOC,                      MAKES,    USUAL,  "malloc",             "s") \
    X(CALLOC,                      MAKES,    USUAL,  "calloc",             "cs") \
    X(REALLOC,                     RESIZES,  USUAL,  "realloc",            "ps") \
    X(POSIX_MEMALIGN,              MAKES,    USUAL,  "posix_memalign",     "oas") \
    X(ALIGNED_ALLOC,               MAKES,    USUAL,  "aligned_alloc",      "as") \
    X(MEMALIGN,                    MAKES,    USUAL,  "memalign",           "as") \
    X(VALLOC,                      MAKES,    USUAL,  "valloc",             "s") \
    X(PVALLOC,                     MAKES,    USUAL,  "pvalloc",            "s") \
    X(REALLOCARRAY,                RESIZES,  EXTRA,  "reallocarray",       "pcs") \
    X(NEW,                         MAKES,    OBJECT, "_Znwm",                               "s") \
    X(NEW_NOTHROW,                 MAKES,    OBJECT, "_ZnwmRKSt9nothrow_t",                 "st") \
    X(NEW_ALIGNED,                 MAKES,    OBJECT, "_ZnwmSt11align_val_t",                "sa") \
    X(NEW_ALIGNED_NOTHROW,         MAKES,    OBJECT, "_ZnwmSt11align_val_tRKSt9nothrow_t",  "sat") \
    X(NEW_ARRAY,                   MAKES,    ARRAY,  "_Znam",                               "s") \
    X(NEW_ARRAY_NOTHROW,           MAKES,    ARRAY,  "_ZnamRKSt9nothrow_t",                 "st") \
    X(NEW_ARRAY_ALIGNED,           MAKES,    ARRAY,  "_ZnamSt11align_val_t",                "sa") \
    X(NEW_ARRAY_ALIGNED_NOTHROW,   MAKES,    ARRAY,  "_ZnamSt11align_val_tRKSt9nothrow_t",  "sat") \
    X(USABLE_SIZE,                 MEASURES, USUAL,  "malloc_usable_size", "p") \
    X(FREE,                        FREES,    USUAL,  "free",               "p") \
    X(FREE_SIZED,                  FREES,    EXTRA,  "free_sized",         "ps") \
    X(FREE_ALIGNED_SIZED,          FREES,    EXTRA,  "free_aligned_sized", "pas") \
    X(DELETE,                      FREES,    OBJECT, "_ZdlPv",                              "p") \
    X(DELETE_NOTHROW,              FREES,    OBJECT, "_ZdlPvRKSt9nothrow_t",                "pt") \
    X(DELETE_SIZED,                FREES,    OBJECT, "_ZdlPvm",                             "ps") \
    X(DELETE_ALIGNED,              FREES,    OBJECT, "_ZdlPvSt11align_val_t",               "pa") \
    X(DELETE_ALIGNED_NOTHROW,      FREES,    OBJECT, "_ZdlPvSt11align_val_tRKSt9nothrow_t", "pat") \
    X(DELETE_SIZED_ALIGNED,        FREES,    OBJECT, "_ZdlPvmSt11align_val_t",              "psa") \
    X(DELETE_ARRAY,                FREES,    ARRAY,  "_ZdaPv",                              "p") \
    X(DELETE_ARRAY_NOTHROW,        FREES,    ARRAY,  "_ZdaPvRKSt9nothrow_t",                "pt") \
    X(DELETE_ARRAY_SIZED,          FREES,    ARRAY,  "_ZdaPvm",                             "ps") \
    X(DELETE_ARRAY_ALIGNED,        FREES,    ARRAY,  "_ZdaPvSt11align_val_t",               "pa") \
    X(DELETE_ARRAY_ALIGNED_NOTHROW, FREES,   ARRAY,  "_ZdaPvSt11align_val_tRKSt9nothrow_t", "pat") \
    X(DELETE_ARRAY_SIZED_ALIGNED,  FREES,    ARRAY,  "_ZdaPvmSt11align_val_t",              "psa")

typedef enum probe_entry {
    ENTRY_NONE,
#define X(name, role, family, symbol, arguments) ENTRY_##name,
    ENTRIES(X)
#undef X
    ENTRY_COUNT,
    /* The calls that allocate come first, and C's before C++'s. A resize of NULL allocates too. */
    ENTRY_LAST_C_MAKER = ENTRY_REALLOCARRAY,
    ENTRY_LAST_MAKER = ENTRY_NEW_ARRAY_ALIGNED_NOTHROW
} probe_entry;
// clang-format on

typedef struct entry_facts {
    enum { ROLE_MAKES, ROLE_RESIZES, ROLE_MEASURES, ROLE_FREES } role;
    /* glibc passes an EXTRA one on to the USUAL ones, so an allocator need not have it. */
    enum { FAMILY_USUAL, FAMILY_EXTRA, FAMILY_OBJECT, FAMILY_ARRAY } family;
    const char *symbol, *arguments;
} entry_facts;

extern const entry_facts entries[ENTRY_COUNT];

typedef struct probe_origin {
    probe_entry entry;
    size_t size, other;
    bool is_resized; /* from a block, and not from NULL */
} probe_origin;

typedef struct probe_call {
    probe_entry entry;
    size_t size;
    size_t other; /* the alignment or the count */
    void *block;
    probe_origin origin; /* the call that gave the block, if that is known */
} probe_call;

enum { PROBE_TEXT = 256 };

bool entry_takes(probe_entry entry, char argument);
bool entry_is_operator(probe_entry entry);
/* Whether a block from the call `maker` may be resized or freed by the call `taker`. */
bool entry_pairs_with(probe_entry maker, probe_entry taker);

/* A call for at least so many bytes. A count is a factor of them, chosen by `variety`. */
probe_call call_for(probe_entry entry, size_t bytes, size_t alignment, size_t variety);
/* The size and the alignment that a call promises. The size is SIZE_MAX after an overflow, and the
 * alignment is 1 if no more is promised than for malloc. */
size_t call_bytes(probe_call call);
size_t call_alignment(probe_call call);
/* The call, on a block that came from `maker`. */
probe_call call_on(probe_call call, void *block, probe_call maker);
/* Writes the call as C source, or "" for ENTRY_NONE. Returns `text`. */
const char *call_spell(probe_call call, char text[static PROBE_TEXT]);
