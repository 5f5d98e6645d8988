/* Judges the blocks that a program did not free against suppressions and a budget. */
#ifndef HARNESS_EXEC_LEAKS_H
#define HARNESS_EXEC_LEAKS_H

#include "base/text.h"

#include <jansson.h>
#include <memsys.h>

#define LEAKS_UNLIMITED (-1)

typedef struct leak_rules {
    text_list suppressions; /* the files' contents */
    int64_t most_blocks, most_bytes;
} leak_rules;

typedef struct leak_verdict {
    memsys_profile *profile; /* the blocks that are charged */
    int64_t loader_blocks;   /* the dynamic loader's, which are not */
    bool is_over_budget;
} leak_verdict;

/* Reads the files now, so that a bad one stops the command before the program runs. A budget is as
 * typed, or NULL. With neither, no block may be left. Gives up on bad input. */
leak_rules leaks_read_rules(text_list files, const char *most_blocks, const char *most_bytes);
/* Takes what shim_read_profile gives, and removes the blocks that are not charged. */
leak_verdict leaks_judge(memsys_profile *unfreed, const leak_rules *rules);
/* With every stack, largest first. */
json_t *leaks_to_json(const leak_verdict *verdict, const leak_rules *rules);

#endif
