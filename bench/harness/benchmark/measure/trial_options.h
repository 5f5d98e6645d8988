/* The options that say how a program is tried, for the commands that borrow them. */
#pragma once

#include "benchmark/measure/trial.h"

typedef struct trial_settings {
    const char *input, *load, *ready;
    text_list metrics;
    int64_t warm_ups, ready_timeout_ns;
} trial_settings;

extern const option trial_options[];

/* Protects the inputs, and gives up on a bad setting. The caller adds the allocators, the rounds,
 * the seed and the timeout. */
trial trial_from_options(const trial_settings *settings, text_list arguments);
