/* From a soak's series to what it means. */
#pragma once

#include "benchmark/rows/row.h"
#include "commands/allocator_report.h"
#include "commands/soak/series.h"
#include "render/page.h"
#include "statistics/growth.h"
#include "subjects/specs.h"

typedef struct soak_result {
    const allocator *allocator;
    const spec *workload;
    const char *pattern; /* what the workload stands for in the default soak; else "" */
    soak_series series;
    int64_t wall_ns;
    bool was_interrupted;

    const char *status;  /* as in a row: ok, leak, corrupt, crash, timeout or oom */
    const char *verdict; /* steady, growing, too-short, or failed if the run broke off */
    const char *cause;   /* of growth: workload, allocator or both; else "" */
    const char *detail;  /* all of that in a sentence */
    trend growth;        /* of live bytes if the workload alone is the cause, else of RSS */
    double warm_up_seconds;
} soak_result;

/* Fills in the second half, from the series and the way that the worker ended. */
void soak_judge(soak_result *result, const process_outcome *outcome);

/* Passes, fails or doubts the claim that this workload is steady on this allocator. */
void soak_settle(claim *steady, const soak_result *result);

/* soak_report.c */
void soak_present(const page *to, const soak_result *result);
void soak_record(allocator_report *to, const soak_result *result);
/* `run` has the columns about the machine. */
row soak_row(row run, const soak_result *result);
