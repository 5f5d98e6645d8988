/* A process and all that descends from it, seen from the kernel's files alone: nothing is put into
 * them, and none is stopped. Those files tell five parts apart: heap, anonymous, stacks, shared and
 * files. The records of an `exec` that runs one of the processes are a sixth.
 *
 * Nothing of it is in the arena. */
#pragma once

#include "base/list.h"
#include "process/memory.h"
#include "process/tree.h"
#include "program/collect/stack_totals.h"
#include "program/report/report.h"

typedef struct outside {
    tree members;                                  /* the root first */
    MEMSYS_LIST(struct outside_process) processes; /* one for each member */
    MEMSYS_LIST(struct outside_hidden) hidden;     /* the first few that could not be read */
    uint32_t lives;
    /* Of all processes, with a page that several share counted once. */
    report_parts parts;
    double swapped;
    double seconds, cpu_seconds; /* from the first look to the latest */
    bool missed_root;            /* at the latest look */

    /* The caller's to set. It hears of each process at each look. */
    stack_totals_observer *observer;
    void *observer_context;
} outside;

/* Takes the first look. False if the process is not there, or cannot be read. */
bool outside_open(outside *all, pid_t id, problem *error);
/* False if the root has ended, and all then stays as it was. */
bool outside_look(outside *all, double seconds);
/* The processes and the resident bytes. */
void outside_fill(const outside *all, program_report *report);
void outside_close(outside *all);
