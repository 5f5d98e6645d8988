/* The totals by stack as a profile, for the library's writers. */
#include "program/collect/watched_process.h"

#include <math.h>

/* A record has a whole size, so it takes two of neighbouring sizes to give both sums. */
static void add_records(memsys_profile *profile, memsys_record record, double blocks, double bytes,
                        uint64_t *count)
{
    if (blocks <= 0)
        return;
    double size = floor(fmin(fmax(bytes / blocks, 0), 0x1p62));
    const double weights[] = {(size + 1) * blocks - bytes, bytes - size * blocks};
    for (size_t i = 0; i < LENGTH(weights); i++) {
        record.size = (uint64_t)size + i;
        record.weight = weights[i];
        require_memory(memsys_list_push(&profile->records, &record) &&
                       memsys_list_push(&profile->record_counts, count));
        *count = 0;
    }
}

memsys_profile *stack_totals_as_profile(stack_totals *all)
{
    memsys_profile *profile = all->profile;
    const shim_request *request = &all->session->request;
    stack_totals_measure records = all->is_sampled ? STACK_TOTALS_SAMPLES : STACK_TOTALS_ALLOCS;
    profile->records.count = profile->record_counts.count = 0;
    for (uint32_t stack = 0; stack < all->amounts.count; stack++) {
        const double *of = all->amounts.items[stack].of;
        uint64_t count = memsys_whole(of[records]);
        stack_totals_stack(all, stack);
        add_records(profile, (memsys_record){.tag = "unknown", .stack = stack, .live = true},
                    of[STACK_TOTALS_UNFREED_BLOCKS], of[STACK_TOTALS_UNFREED_BYTES], &count);
        add_records(profile, (memsys_record){.tag = "unknown", .stack = stack},
                    of[STACK_TOTALS_ALLOCS] - of[STACK_TOTALS_UNFREED_BLOCKS],
                    of[STACK_TOTALS_BYTES] - of[STACK_TOTALS_UNFREED_BYTES], &count);
    }
    memsys_snapshot_sum(profile);
    profile->totals.records = memsys_whole(all->total.of[records]);
    profile->is_resolved = true;
    if ((profile->is_sampled = all->is_sampled)) {
        profile->method =
            request->sample_bytes ? MEMSYS_SAMPLING_BY_BYTES : MEMSYS_SAMPLING_BY_RATE;
        profile->period =
            request->sample_bytes ? request->sample_bytes : memsys_whole(1 / request->sample_rate);
    }
    return profile;
}
