#include "outcome/claims.h"

#include "base/arena.h"

#include <stdarg.h>

claim *claims_add(claim_list *list, const char *group, const char *name)
{
    claim *added = arena_alloc(1, sizeof *added);
    *added = (claim){.group = group, .name = name, .reason = "nothing settled it"};
    ARENA_APPEND(list->items, list->count, added);
    return added;
}

size_t claims_count(const claim_list *list, claim_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += list->items[i]->state == state;
    return count;
}

static void advance(claim *which, claim_state state, const char *reason)
{
    if (state <= which->state)
        return;
    which->state = state;
    which->reason = reason;
}

void claim_pass(claim *which)
{
    advance(which, CLAIM_PASSED, NULL);
}

void claim_doubt(claim *which, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    advance(which, CLAIM_IN_DOUBT, arena_format_list(format, arguments));
    va_end(arguments);
}

void claim_fail(claim *which, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    advance(which, CLAIM_FAILED, arena_format_list(format, arguments));
    va_end(arguments);
}

void claim_waive(claim *which, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    advance(which, CLAIM_WAIVED, arena_format_list(format, arguments));
    va_end(arguments);
}
