#include "benchmark/measure/hyperfine_timer.h"

#include <math.h>

/* The added work is six times the sample's, and at least what a sample has at a scale of 6, which
 * is tens of milliseconds. Less would drown in the noise of starting a process. */
enum { ADDED_SAMPLES = 6 };
/* A busy machine can hold the shorter process up for longer than the added work takes. Then both
 * are timed again, with twice as much added. */
enum { MOST_TRIES = 5 };

static int64_t scaled(int64_t time, double share)
{
    return time > 0 ? llround((double)time * share) : 0;
}

/* Returns false if the longer process did no more, or took no longer. */
static bool record_difference(row *shorter, hyperfine_timing of_shorter, const row *longer,
                              hyperfine_timing of_longer)
{
    if (longer->ops <= shorter->ops || of_longer.wall_ns <= of_shorter.wall_ns)
        return false;
    double share = (double)shorter->ops / (double)(longer->ops - shorter->ops);
    shorter->wall_ns = llround(ceil((double)(of_longer.wall_ns - of_shorter.wall_ns) * share));
    shorter->startup_ns = scaled(of_shorter.wall_ns - shorter->wall_ns, 1);
    shorter->user_ns = scaled(of_longer.user_ns - of_shorter.user_ns, share);
    shorter->system_ns = scaled(of_longer.system_ns - of_shorter.system_ns, share);
    shorter->cpu_ns = shorter->user_ns + shorter->system_ns;
    if (shorter->lost_cpu_ns != NOT_MEASURED)
        shorter->lost_cpu_ns = scaled(shorter->lost_cpu_ns + longer->lost_cpu_ns, share);
    return true;
}

static bool ran_to_its_end(const row *sample)
{
    return !isnan(cells_value(sample, ROW_FIELD(wall_ns)));
}

/* All that row_is_finding reads. */
static void copy_finding(row *to, const row *from)
{
    to->status = from->status;
    to->detail = from->detail;
    to->swap_guard = from->swap_guard;
    to->live_blocks = from->live_blocks;
    to->failed = from->failed;
    to->allocs = from->allocs;
    to->frees = from->frees;
    to->bytes_allocated = from->bytes_allocated;
    to->bytes_freed = from->bytes_freed;
}

bool hyperfine_timer_take(const sample_order *order, sample_extras extras, sample_taker *take,
                          row *result)
{
    hyperfine_timing of_shorter = {0};
    hyperfine_timing of_longer = {0};
    sample_extras lengthened = extras;
    extras.by_hyperfine = &of_shorter;
    lengthened.by_hyperfine = &of_longer;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        lengthened.added_scale = (ADDED_SAMPLES << tries) * fmax(order->group->common.scale, 1);
        lengthened.timeout_factor = extras.timeout_factor * (1 + (ADDED_SAMPLES << tries));
        row longer;
        if (!take(order, extras, result))
            return false;
        if (!ran_to_its_end(result))
            return true;
        if (!take(order, lengthened, &longer))
            return false;
        if (!ran_to_its_end(&longer)) {
            *result = longer;
            return true;
        }
        /* A finding is never lost, whichever process had it, nor taken again. */
        if (row_is_finding(&longer) && !row_is_finding(result))
            copy_finding(result, &longer);
        if (record_difference(result, of_shorter, &longer, of_longer) || row_is_finding(result))
            return true;
    }
    give_up("hyperfine cannot time %s, which takes no longer at a larger scale; use "
            "--timer=internal",
            order->group->common.workload);
}
