/* The leak check for tests. Tracking tells a new block from an older one, which a count cannot.
 * The balances are a second witness; unlike the stats, a test case cannot toggle or reset them. */
#include "base/host.h"
#include "memsys/blocks.h"
#include "memsys/core/control.h"
#include "memsys/core/hooks.h"
#include "memsys/profile.h"

#include <inttypes.h>

/* The words of memsys_leak_check.internal. */
enum { STATE, BLOCKS, REFS, TRACKING_STATUS, MARK, TAG };
/* Unlikely in a struct that was never begun. */
#define OPEN UINT64_C(0x6d656d7379730002)

/* Under the control lock. */
static size_t open_checks;
static bool stats_were_on;

static memsys_status read_balances(memsys_tag tag, int64_t *blocks, int64_t *refs)
{
    *blocks = tag ? 0 : memsys_live_blocks();
    *refs = tag ? 0 : memsys_live_refs();
    return tag ? memsys_tag_balance(tag, blocks) : MEMSYS_OK;
}

void memsys_leak_check_begin_tag(memsys_leak_check *check, memsys_tag tag)
{
    if (!check)
        return; /* the end says so, as it does of an unknown tag */
    memsys_status tracking = memsys_track_start();
    memsys_lock();
    if (open_checks++ == 0)
        stats_were_on = memsys_stats_enabled();
    memsys_stats_set(true);
    memsys_unlock();
    int64_t blocks, refs;
    read_balances(tag, &blocks, &refs);
    *check = (memsys_leak_check){.internal = {[STATE] = OPEN,
                                              [BLOCKS] = (uint64_t)blocks,
                                              [REFS] = (uint64_t)refs,
                                              [TRACKING_STATUS] = (uint64_t)tracking,
                                              [MARK] = memsys_track_mark(),
                                              [TAG] = tag}};
}

void memsys_leak_check_begin(memsys_leak_check *check)
{
    memsys_leak_check_begin_tag(check, 0);
}

static memsys_status judge(const memsys_leak_check *check, memsys_tag tag, bool is_tracked)
{
    if (is_tracked) {
        memsys_status status =
            memsys_track_report_tag(check->internal[MARK], memsys_tag_name(tag), stderr);
        /* The balances know nothing of suppressions, so with those the records have the last word.
         */
        const char *suppressions = memsys_setting("MEMSYS_SUPPRESSIONS");
        if (status != MEMSYS_OK || (suppressions && *suppressions))
            return status;
    }
    if (check->blocks > 0 || check->refs > 0)
        return memsys_fail(MEMSYS_LEAKED,
                           "leaked, with no record of where: blocks %" PRId64
                           ", reference-counted %" PRId64,
                           check->blocks, check->refs);
    return is_tracked ? MEMSYS_OK
                      : memsys_fail(MEMSYS_UNSUPPORTED,
                                    "a leak may have been missed: tracking had no memory to start, "
                                    "or memsys_track_stop was called once too often");
}

memsys_status memsys_leak_check_end(memsys_leak_check *check)
{
    if (!check || check->internal[STATE] != OPEN)
        return memsys_fail(
            MEMSYS_INVALID_ARGUMENT,
            "the leak check is not open; end it once after each memsys_leak_check_begin");
    check->internal[STATE] = 0;
    memsys_tag tag = (memsys_tag)check->internal[TAG];
    memsys_status status = read_balances(tag, &check->blocks, &check->refs);
    check->blocks -= (int64_t)check->internal[BLOCKS];
    check->refs -= (int64_t)check->internal[REFS];
    memsys_lock();
    if (open_checks && --open_checks == 0)
        memsys_stats_set(stats_were_on);
    memsys_unlock();
    memsys_debug_flush();
    bool has_started = check->internal[TRACKING_STATUS] == MEMSYS_OK;
    if (status == MEMSYS_OK)
        status = judge(check, tag, has_started && memsys_track_enabled());
    if (has_started)
        memsys_track_stop();
    return status;
}
