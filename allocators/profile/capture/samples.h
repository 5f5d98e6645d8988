/* The samples in the store, and the plan by which threads take them. */
#pragma once

#include "profile/capture/sampler.h"

/* Changes with every start and stop. */
extern uint64_t memsys_samples_plan;

/* Samples then go to the table of totals too, even beyond the limit. For a host with one plan and
 * no tracker's table of totals. */
extern bool memsys_samples_are_totalled;

void memsys_samples_set_plan(memsys_sampling method, double period);
void memsys_samples_set_limit(size_t limit);
/* Gives a thread a sampler of its own, and returns the plan that it follows. */
uint64_t memsys_samples_join(memsys_sampler *sampler);

/* Whether a sample would find room; if not, it is counted as dropped. This saves its unwinding. */
bool memsys_samples_admit(memsys_store *store);
/* Adds the sample and its live block. It is left out if its plan has ended meanwhile. */
void memsys_samples_add(memsys_store *store, uint64_t plan, const memsys_stored_sample *sample,
                        uint64_t mark);
/* After a block with this `sample` has left the live table for good. */
void memsys_samples_note_freed(const memsys_allocation *allocation, uint32_t sample);
/* Returns a block to the live table after a failed realloc. */
void memsys_samples_put_back(memsys_store *store, const memsys_allocation *allocation,
                             uint64_t mark, uint32_t sample);
/* Gives the live sample at an address another, if there is one. */
void memsys_samples_move(memsys_store *store, const void *from, const void *to);
void memsys_samples_clear(memsys_store *store);
