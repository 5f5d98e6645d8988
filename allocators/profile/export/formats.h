/* The writers of each format. They take a resolved profile and its groups. */
#pragma once

#include "profile/analyse/groups.h"

typedef struct memsys_report {
    const memsys_profile *profile;
    memsys_groups groups;
    size_t shown; /* how many of the groups, in the text formats */
    FILE *out;
} memsys_report;

/* Each returns false if memory ran out. */
bool memsys_write_leaks(const memsys_report *report);
bool memsys_write_lost(const memsys_report *report);
bool memsys_write_leak_patterns(const memsys_report *report);
bool memsys_write_lost_patterns(const memsys_report *report);
bool memsys_write_top(const memsys_report *report);
bool memsys_write_tags(const memsys_report *report);
bool memsys_write_folded(const memsys_report *report);
bool memsys_write_pprof(const memsys_report *report);

/* The pieces of memsys_write_leaks: one group, those that are not shown, and the totals. */
void memsys_write_leak(const memsys_profile *profile, const memsys_stack *stack,
                       const memsys_group *group, FILE *out);
void memsys_write_hidden(size_t hidden, const char *kind, memsys_amount rest, FILE *out);
void memsys_write_unfreed(const memsys_profile *profile, FILE *out);
/* A line for each frame, up to main. */
void memsys_write_stack(const memsys_profile *profile, const memsys_stack *stack, FILE *out);

enum { MEMSYS_LABEL_SIZE = 320 };
/* The frame's function, or else its module and offset, which are then put in `label`. */
const char *memsys_frame_label(const memsys_frame *frame, char label[MEMSYS_LABEL_SIZE]);
