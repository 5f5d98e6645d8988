/* The leak check for tests. It reads the balances, not the stats, so a test case that toggles or
 * resets them is still judged rightly. */
#include "memsys/blocks.h"
#include "memsys/core/control.h"
#include "memsys/core/hooks.h"
#include "memsys/profile.h"

#include <inttypes.h>

/* The words of memsys_leak_check.internal. */
enum { STATE, BLOCKS, REFS, TRACKED, MARK };
/* Unlikely in a struct that was never begun. */
#define OPEN UINT64_C(0x6d656d7379730002)

/* Under the control lock. */
static size_t open_checks;
static bool stats_were_on;

void memsys_leak_check_begin(memsys_leak_check *check)
{
    if (!check)
        return; /* the end says so */
    memsys_lock();
    if (open_checks++ == 0)
        stats_were_on = memsys_stats_enabled();
    memsys_stats_set(true);
    memsys_unlock();
    *check = (memsys_leak_check){.internal = {[STATE] = OPEN,
                                              [BLOCKS] = (uint64_t)memsys_live_blocks(),
                                              [REFS] = (uint64_t)memsys_live_refs(),
                                              [TRACKED] = memsys_track_enabled(),
                                              [MARK] = memsys_track_mark()}};
}

memsys_status memsys_leak_check_end(memsys_leak_check *check)
{
    if (!check || check->internal[STATE] != OPEN)
        return memsys_fail(
            MEMSYS_INVALID_ARGUMENT,
            "the leak check is not open; end it once after each memsys_leak_check_begin");
    check->internal[STATE] = 0;
    check->blocks = memsys_live_blocks() - (int64_t)check->internal[BLOCKS];
    check->refs = memsys_live_refs() - (int64_t)check->internal[REFS];
    memsys_lock();
    if (open_checks && --open_checks == 0)
        memsys_stats_set(stats_were_on);
    memsys_unlock();
    memsys_debug_flush();

    /* Tracking knows each block, and the suppressions, so its answer stands over the net count. */
    if (check->internal[TRACKED] && memsys_track_enabled()) {
        memsys_status status = memsys_track_report(check->internal[MARK], stderr);
        if (status != MEMSYS_UNSUPPORTED)
            return status;
    }
    if (check->blocks <= 0 && check->refs <= 0)
        return MEMSYS_OK;
    return memsys_fail(MEMSYS_LEAKED,
                       "leaked, as a net count: blocks %" PRId64 ", reference-counted %" PRId64
                       "; call memsys_track_start first to see where they came from",
                       check->blocks, check->refs);
}
