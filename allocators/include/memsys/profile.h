/* Where blocks came from: tracking, sampling and their reports. Include <memsys.h>, not this file.
 *
 * The library owns every struct here and hands out pointers, so each can grow at its end. */
#ifndef MEMSYS_PROFILE_H
#define MEMSYS_PROFILE_H

#include "core.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A stack keeps this many of its innermost calls. */
#define MEMSYS_STACK_DEPTH 64
#define MEMSYS_DEFAULT_SAMPLE_BYTES 524288
#define MEMSYS_DEFAULT_SAMPLE_LIMIT 1048576
#define MEMSYS_MAX_SAMPLE_LIMIT 16777216

/* A copy of the tracked blocks or of the samples. One thread at a time may use it. */
typedef struct memsys_profile memsys_profile;

/* Tracking keeps a record of every block from its allocation to its free. Starts and stops nest,
 * and the last stop forgets the records. */
MEMSYS_API memsys_status memsys_track_start(void);
MEMSYS_API void memsys_track_stop(void);
MEMSYS_API bool memsys_track_enabled(void);
/* Names this moment. Mark 0 is the start of tracking. */
MEMSYS_API uint64_t memsys_track_mark(void);
/* The live blocks that were allocated since the mark. MEMSYS_UNSUPPORTED if tracking is off. */
MEMSYS_API memsys_status memsys_track_fetch(uint64_t mark, memsys_profile **profile);
/* Fetches, applies the file that MEMSYS_SUPPRESSIONS names, and prints what is left as
 * MEMSYS_FORMAT_LEAKS. Returns MEMSYS_LEAKED, or MEMSYS_OK with nothing printed. */
MEMSYS_API memsys_status memsys_track_report(uint64_t mark, FILE *out);

/* Lost blocks. This is memsys_track_start, and until the last stop new blocks are also zeroed. Call
 * it before a backend is opened and before the first block, while there is one thread. */
MEMSYS_API memsys_status memsys_track_start_lost(void);
/* memsys_track_fetch, with the kind of each block. It stops the other threads while it looks for
 * pointers. MEMSYS_UNSUPPORTED, with the cause, if no scan can be made. */
MEMSYS_API memsys_status memsys_track_scan(uint64_t mark, memsys_profile **profile);
/* memsys_track_report for the lost blocks alone, as MEMSYS_FORMAT_LOST. */
MEMSYS_API memsys_status memsys_track_report_lost(uint64_t mark, FILE *out);
/* An allocator of your own tells the scan which whole pages are its heap and its tables, and when
 * they cease to be. What it takes from malloc needs no call. */
MEMSYS_API memsys_status memsys_track_heap(const void *pages, size_t size, bool is_heap);

/* Sampling. A start replaces the method in use and keeps the samples taken so far. */
/* Takes each allocation with this probability: 0 records nothing, 1 everything. */
MEMSYS_API memsys_status memsys_profile_start(double rate);
/* Takes one sample for so many bytes on average; 0 means MEMSYS_DEFAULT_SAMPLE_BYTES. */
MEMSYS_API memsys_status memsys_profile_start_bytes(uint64_t mean_bytes);
/* Takes every Nth allocation of each thread. Biased: it can lock onto a loop of the program. */
MEMSYS_API memsys_status memsys_profile_start_every(uint64_t allocations);
/* Takes no more samples, and still notes when a sampled block is freed. */
MEMSYS_API void memsys_profile_stop(void);
MEMSYS_API void memsys_profile_clear(void);
/* Samples beyond the limit are dropped, and counted. */
MEMSYS_API memsys_status memsys_profile_set_limit(size_t samples);
MEMSYS_API memsys_status memsys_profile_fetch(memsys_profile **profile);

/* The numbers are part of the binary interface. */
typedef enum memsys_block_kind {
    MEMSYS_KIND_UNKNOWN,  /* no scan was made */
    MEMSYS_KIND_LOST,     /* nothing points to it */
    MEMSYS_KIND_INDIRECT, /* only lost blocks lead to it */
    MEMSYS_KIND_REACHABLE
} memsys_block_kind;

typedef struct memsys_record {
    uint64_t address;
    uint64_t size;
    uint64_t time_ns; /* CLOCK_MONOTONIC; for a tracked block, up to a kernel tick early */
    double weight;    /* how many allocations this one stands for; 1 when tracked */
    const char *tag;  /* or an object's type; "unknown" if it has none */
    uint32_t thread;  /* the kernel's id of the thread that allocated */
    uint32_t stack;   /* records with the same number have the same stack */
    bool live;
    memsys_block_kind kind;
    uint64_t task; /* as the guest gave it, or 0 */
} memsys_record;

typedef struct memsys_frame {
    const char *function; /* demangled; "" if not known */
    const char *file;     /* "" if not known */
    const char *module;   /* the program or library; "" if not known */
    uint64_t offset;      /* of the call within the module, as addr2line takes it */
    uint32_t line;        /* 0 if not known */
    bool inlined;         /* into the next frame */
    bool guest;           /* named by the runtime; it has no module and no offset */
} memsys_frame;

/* Sums of weights, so estimates for samples and exact for tracked blocks. */
typedef struct memsys_totals {
    uint64_t records;
    uint64_t dropped; /* records that found no room; no other figure includes them */
    uint64_t allocated_blocks, allocated_bytes;
    uint64_t live_blocks, live_bytes;
    uint64_t suppressed_blocks, suppressed_bytes;
    /* The live ones by kind; the rest are unknown. */
    uint64_t lost_blocks, lost_bytes;
    uint64_t indirect_blocks, indirect_bytes;
    uint64_t reachable_blocks, reachable_bytes;
} memsys_totals;

/* What these return lasts until the profile is freed or suppressions are applied to it. */
MEMSYS_API const memsys_totals *memsys_profile_totals(const memsys_profile *profile);
/* NULL past the last record. Samples come in the order they were taken. */
MEMSYS_API const memsys_record *memsys_profile_record(const memsys_profile *profile, size_t index);
/* Depth 0 is the caller of memsys. NULL past the last frame, or if memory ran out. The first call
 * reads the debug information. */
MEMSYS_API const memsys_frame *memsys_profile_frame(memsys_profile *profile,
                                                    const memsys_record *record, size_t depth);
MEMSYS_API void memsys_profile_free(memsys_profile *profile);

/* Removes the records that match one of LeakSanitizer's `leak:pattern` lines or Valgrind's entries,
 * and after a scan, the lost blocks that they own. After an error, nothing is removed. The text may
 * be 1 MiB long. */
MEMSYS_API memsys_status memsys_profile_suppress(memsys_profile *profile, const char *text,
                                                 size_t length);
MEMSYS_API memsys_status memsys_profile_suppress_file(memsys_profile *profile, const char *path);

/* The numbers are part of the binary interface: add at the end only. */
typedef enum memsys_report_format {
    MEMSYS_FORMAT_LEAKS,       /* text: live blocks by stack; lost first, then largest first */
    MEMSYS_FORMAT_TOP,         /* text: a table of the sites that allocated most */
    MEMSYS_FORMAT_PPROF,       /* pprof's gzipped protocol buffer, both allocated and live */
    MEMSYS_FORMAT_FOLDED,      /* for flame graphs: bytes allocated by stack */
    MEMSYS_FORMAT_FOLDED_LIVE, /* the same for live bytes */
    MEMSYS_FORMAT_TAGS,        /* text: a table of the tags and types that allocated most */
    MEMSYS_FORMAT_LOST,        /* as MEMSYS_FORMAT_LEAKS, without the reachable groups */
    /* Suppression files that suppress the live blocks, and the lost ones alone. */
    MEMSYS_FORMAT_LEAKS_SUPPRESSIONS,
    MEMSYS_FORMAT_LOST_SUPPRESSIONS
} memsys_report_format;

/* The text formats show at most `most` entries and sum up the rest; 0 shows all. */
MEMSYS_API memsys_status memsys_profile_write(memsys_profile *profile, memsys_report_format format,
                                              size_t most, FILE *out);
/* Writes every entry. An existing file is replaced only by a complete one. */
MEMSYS_API memsys_status memsys_profile_save(memsys_profile *profile, memsys_report_format format,
                                             const char *path);

#ifdef __cplusplus
}
#endif

#endif
