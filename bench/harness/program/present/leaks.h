/* Judges the blocks that a program did not free against suppressions and a budget. */
#pragma once

#include "base/output.h"
#include "program/analysis/program_claims.h"
#include "render/page.h"
#include "subjects/shim/shim.h"

#include <jansson.h>
#include <memsys.h>

#define LEAKS_UNLIMITED (-1)

typedef struct leak_rules {
    text_list suppressions; /* the files' contents */
    int64_t most_blocks, most_bytes;
    bool only_lost;           /* reachable blocks are not charged */
    output *new_suppressions; /* or NULL */
} leak_rules;

typedef struct leak_verdict {
    memsys_profile *profile; /* the blocks that are neither suppressed nor the loader's */
    int64_t loader_blocks;
    uint64_t blocks, bytes; /* charged */
    bool is_over_budget;
    text_list unscanned; /* why blocks are unknown, a sentence for each cause */
    bool is_whole;       /* nothing that could be charged was missed */
} leak_verdict;

/* Reads the files now, so that a bad one stops the command before the program runs. A budget is as
 * typed, or NULL. With neither, no block may be left. Gives up on bad input. */
leak_rules leaks_read_rules(text_list files, const char *most_blocks, const char *most_bytes);
/* Takes what shim_read_profile gives, and removes the blocks that are suppressed. */
leak_verdict leaks_judge(memsys_profile *unfreed, const shim_counts *counts,
                         const leak_rules *rules);
leak_evidence leaks_evidence(const leak_verdict *verdict, const leak_rules *rules);
/* The stacks, at most `most` of them or all for 0, and the verdict. */
void leaks_write(const leak_verdict *verdict, const leak_rules *rules, size_t most, const page *to);
/* Writes rules->new_suppressions, and says so. With a `gap` from program_claims_gap, it leaves any
 * earlier file alone, and says why. */
void leaks_write_suppressions(const leak_verdict *verdict, const leak_rules *rules,
                              const char *gap);
/* With every stack, the lost first. */
json_t *leaks_to_json(const leak_verdict *verdict, const leak_rules *rules);
