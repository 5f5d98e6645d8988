/* The workload interface: what a workload is, and what the harness gives it. work.h has the calls
 * that its body makes. Both are installed, with sizes.h, for workloads in shared libraries. */
#ifndef MEMSYS_WORKLOAD_H
#define MEMSYS_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raised with every change to a struct or a function of the three headers. */
#define WORKLOAD_INTERFACE 3
/* What the harness exports to a library. */
#define WORK_API __attribute__((visibility("default")))

enum {
    WORKLOAD_MAX_THREADS = 1024,
    WORKLOAD_MAX_SLICES = 256,
    WORKLOAD_MAX_PARAMETERS = 8,
    WORKLOAD_MAX_SIZE_CHOICES = 32,
    WORKLOAD_CODE_LAYOUTS = 4
};

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

typedef enum parameter_type {
    PARAMETER_COUNT,
    PARAMETER_BYTES,
    PARAMETER_PERCENT, /* whole */
    PARAMETER_CHOICE,  /* the number is the index in `choices` */
    PARAMETER_SIZES,   /* 64, 16-4096, or a weighted list such as 16x70+64x25+4KiBx5 */
    PARAMETER_TEXT
} parameter_type;

typedef struct workload_parameter {
    const char *name; /* NULL ends the table */
    parameter_type type;
    const char *initial;
    int64_t lowest, highest;
    const char *help;
    const char *const *choices; /* ends with NULL */
} workload_parameter;

typedef struct workload_sizes {
    size_t smallest, largest;
    size_t choices; /* 0 for a range */
    struct {
        uint32_t size, weight;
    } choice[WORKLOAD_MAX_SIZE_CHOICES];
} workload_sizes;

typedef struct workload_value {
    int64_t number;
    workload_sizes sizes;
    const char *text; /* in its standard spelling, for every type */
} workload_value;

typedef struct workload_config {
    workload_value values[WORKLOAD_MAX_PARAMETERS]; /* in the order of the parameters */
    size_t threads;
    double scale; /* multiplies the timed work, never the memory */
    uint64_t seed;
    uint64_t slices;         /* into how many to cut the timed work, at most; 0 is like 1 */
    const char *data_folder; /* of the files that come with memsys */
    /* Chooses the places of the code, the stacks and the bookkeeping. It counts up with the rounds.
     */
    uint64_t layout;
} workload_config;

typedef struct workload_plan {
    /* Bookkeeping comes zeroed, and aligned to 128 bytes. */
    size_t shared_bytes; /* for all threads together */
    size_t thread_bytes; /* and for each */
    double live_bytes;   /* about the most that all threads together hold at once */
    /* What a thread keeps coming back to, and so must fetch again after another sample's turn. It
     * sets the length of a slice. 0 stands for all of the thread's resident memory. */
    size_t working_set_bytes;
    /* Each thread frees only what it allocated, in an order that the seed fixes. The peak of live
     * bytes is then known without counters, as the sum of the threads' peaks. */
    bool peak_is_known;
    /* The largest that it asks for, or 0. An allocator that refuses it cannot run the workload. */
    size_t alignment;
    /* Threads that never allocate. The others are made to allocate once, in order, before the first
     * pass; for these that would hide a slow path that a program meets. */
    bool only_frees[WORKLOAD_MAX_THREADS];
    /* For how long it waits in real time, outside its timed parts. Such a sample is taken whole and
     * with no warm-up, and by default only at the most threads. */
    int64_t rest_ns;
    size_t only_threads; /* if not 0, the one thread count at which it runs */
    const char
        *identity;     /* if not NULL, the rows' params, for work that the parameters only name */
    double program_ns; /* of a recording: the CPU time of the program at scale 1; 0 if not known */
} workload_plan;

/* What all threads of a sample share. */
typedef struct workload_run {
    workload_config config; /* its scale is a tenth during the warm-up */
    void *shared;
    struct workload_thread *threads;
    struct team *team;
} workload_run;

/* One of the workload's threads. One system thread at a time runs it: the harness's, or one that
 * work_in_new_thread starts. */
typedef struct __attribute__((aligned(128))) workload_thread {
    const workload_run *run;
    size_t index;
    uint64_t random;      /* seeded from the seed and the index */
    void *own;            /* this thread's bookkeeping */
    uint64_t ops;         /* the allocator calls of the timed part, which the body adds up */
    uint64_t failed;      /* allocations that returned NULL */
    bool timed;           /* between work_start and work_stop */
    int64_t shared_lines; /* set by a workload that counts falsely shared cache lines; else -1 */
    struct inspection *inspection;
} workload_thread;

/* How a body reaches the allocator. It is compiled once for each, so the choice costs nothing. */
typedef enum work_access {
    ACCESS_DIRECT,
    ACCESS_MEMSYS,
    ACCESS_ATOMIC,
    ACCESS_INSPECTED, /* any of those three, with verification, latency or live bytes around it */
    ACCESS_COUNT
} work_access;

typedef struct workload {
    const char *name;
    int version; /* raise it whenever the work changes */
    const char *summary;
    workload_parameter parameters[WORKLOAD_MAX_PARAMETERS + 1];
    /* The parameter settings with which it is in the suite; NULL for once, with the defaults. */
    const char *const *suite;
    size_t suite_from_threads; /* the suite has it only at so many threads or more */
    bool only_by_name;         /* not in `all` */
    bool steady;               /* in the quick suite */
    /* Its threads wait for threads of their own, so lost CPU time says nothing. */
    bool starts_threads;
    /* If it is slower to regain its speed after another's turn than its memory suggests. */
    int shortest_slice_ms;

    /* Runs in the harness and again in the worker. Returns NULL, or why it cannot run so. */
    const char *(*plan)(const workload_config *config, workload_plan *plan);
    /* Fills the shared bookkeeping before each pass; may be NULL. */
    void (*prepare)(const workload_run *run);
    /* Reads what the thread keeps coming back to, which another sample's turn has pushed out of the
     * caches. It runs before each slice, while the clock stands; may be NULL. */
    void (*warm_caches)(workload_thread *thread);
    void (*body[ACCESS_COUNT])(workload_thread *thread);
} workload;

/* What a library gives the harness. The first two fields are the same in every interface. */
typedef struct workload_export {
    int interface;
    const char *memsys_version;
    const workload *exported;
    int64_t (*live_blocks)(void); /* tells which copy of memsys the library calls */
} workload_export;

/* Once in a library, after the workload. */
#define WORKLOAD_EXPORT(which)                                                                     \
    WORK_API const workload_export memsys_workload = {WORKLOAD_INTERFACE, MEMSYS_VERSION,          \
                                                      &(which), memsys_live_blocks}

/* Those that come with memsys. Ends with NULL. */
extern const workload *const workloads[];

#endif
