/* Reads a file of suppressions. It may hold LeakSanitizer's `leak:` lines, our own lines with
 * arrows (see path.h), `misuse:` lines, and Valgrind's entries in braces. */
#pragma once

#include "base/list.h"
#include "memsys/profile.h"

#define MEMSYS_MAX_SUPPRESSION_BYTES (1 << 20)

/* What a rule can be for: a block of some kind, or this. */
enum { MEMSYS_SUBJECT_MISUSE = MEMSYS_KIND_REACHABLE + 1, MEMSYS_SUBJECTS };

typedef struct memsys_excerpt {
    const char *start, *end;
} memsys_excerpt;

typedef enum memsys_step_kind {
    MEMSYS_STEP_ANYWHERE, /* LeakSanitizer's pattern, and its rule's only step */
    MEMSYS_STEP_PART,     /* the next name of a path */
    /* Valgrind's fun:, obj:, src: and "...". */
    MEMSYS_STEP_FUNCTION,
    MEMSYS_STEP_MODULE,
    MEMSYS_STEP_SOURCE,
    MEMSYS_STEP_ANY_FRAMES
} memsys_step_kind;

typedef struct memsys_step {
    memsys_step_kind kind;
    memsys_excerpt pattern;
} memsys_step;

typedef struct memsys_rule {
    memsys_excerpt name; /* its line, or the name of Valgrind's entry */
    unsigned subjects;   /* a bit for each */
    size_t first_step, step_count;
} memsys_rule;

/* It starts out zeroed, and points into the text. */
typedef struct memsys_rules {
    MEMSYS_LIST(memsys_rule) rules;
    MEMSYS_LIST(memsys_step) steps;
} memsys_rules;

/* An error starts with `origin`. */
memsys_status memsys_rules_read(memsys_rules *rules, memsys_excerpt text, const char *origin);
void memsys_rules_free(memsys_rules *rules);

static inline size_t memsys_excerpt_length(memsys_excerpt text)
{
    return (size_t)(text.end - text.start);
}
