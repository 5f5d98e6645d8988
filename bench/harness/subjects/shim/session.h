/* The harness's side of the segment that it shares with the shim. A faulty program can write
 * anything there, so nothing that is read is trusted as a size or an offset. */
#pragma once

#include "preload/segment.h"
#include "profile/analyse/snapshot.h"
#include "profile/scan/scan.h"
#include "subjects/shim/shim.h"

#include <elf.h>

struct shim_session {
    shim_request request;
    const char *name;
    int descriptor;
    int folder; /* the shim's, if its path cannot stand in LD_PRELOAD; otherwise -1 */
    uint64_t size;
    segment_header *header;
    void *recording;
    text_list environment;
    pid_t expected, follower;
    const char *program;
    int64_t oom_kills; /* on the machine, before the program started */
    /* For each retired slot its pid, negated for a fork; 0 for the others. */
    MEMSYS_LIST(pid_t) retired;
    shim_figures retired_total;
    size_t retired_count;
};

/* A copy that lasts until the next call, with its counts in range and its texts terminated. */
segment_process *session_read_slot(const shim_session *session, uint32_t index);
/* What cannot be read is zeros. Unlike a mapping, it does not make holes take up memory. */
void session_read(const shim_session *session, uint64_t offset, void *copy, size_t size);

/* Of the slot's store_size; NULL if it has none, and MAP_FAILED if there is no room. */
void *session_map_store(const shim_session *session, const segment_process *slot, int protection);
/* Gives back the memory of a process that has exited or was replaced: its store, and unless it is
 * among the first all that it has. It then counts only in the total. */
void session_retire(shim_session *session, uint32_t index, bool is_replaced);
/* Its pid, negated for a fork; 0 if the slot is not retired. */
pid_t session_retired_as(const shim_session *session, uint32_t index);
bool session_is_out_of_scope(const shim_session *session, const char *file);
/* Drops the problems of such programs, and those of them that were not counted. */
void session_apply_scope(const shim_session *session, shim_counts *counts);

/* What became of the process image in a slot. */
typedef struct session_fate {
    bool is_replaced; /* by an exec */
    bool was_reaped;  /* so it is known how it ended */
} session_fate;

/* One for each of so many slots. Adds the processes that did not report, and the crashes of all but
 * the expected one, to the counts. */
const session_fate *session_find_fates(const shim_session *session, uint32_t slots, pid_t expected,
                                       shim_counts *counts);
void session_add_unseen(shim_counts *counts, pid_t pid, const char *program, const char *cause);
void session_add_problem(shim_counts *counts, shim_problem_kind kind, pid_t pid,
                         const char *program, const char *message);
bool session_is_running(pid_t pid);
/* Whether any process has the shared segment, even a forked one that has yet to take its slot. */
bool session_has_processes(const shim_session *session);

/* The first of that type in a 64-bit ELF file. */
bool session_find_program_header(int descriptor, uint32_t type, Elf64_Phdr *segment);
/* Why the loader may have left the shim out of a program, from a look at its file. */
const char *session_explain_absence(const char *program);
