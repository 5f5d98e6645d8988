/* The settings that `time --tune` tries. */
#pragma once

#include "subjects/allocators.h"

typedef struct knob_setting {
    const char *allocator;
    const char *knob;       /* settings of one knob exclude each other */
    const char *name;       /* for the label */
    const char *assignment; /* VAR=VALUE */
} knob_setting;

typedef struct knob_list {
    knob_setting *items;
    size_t count;
} knob_list;

/* Those that its version obeys, and that neither the user nor the environment has decided. */
knob_list knobs_of(const allocator *which);
/* A copy with those settings on top of its own, labelled as in "jemalloc+huge-pages+no-purge". */
allocator knobs_turn(const allocator *base, knob_list settings);
