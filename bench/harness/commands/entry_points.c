#include "commands/entry_points.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const entry_facts entries[ENTRY_COUNT] = {[ENTRY_NONE] = {ROLE_MEASURES, FAMILY_EXTRA, "", ""},
#define X(name, role, family, symbol, arguments)                                                   \
    [ENTRY_##name] = {ROLE_##role, FAMILY_##family, symbol, arguments},
                                          ENTRIES(X)
#undef X
};

bool entry_takes(probe_entry entry, char argument)
{
    return strchr(entries[entry].arguments, argument);
}

bool entry_is_operator(probe_entry entry)
{
    return entries[entry].family >= FAMILY_OBJECT;
}

static bool is_paged(probe_entry entry)
{
    return entry == ENTRY_VALLOC || entry == ENTRY_PVALLOC;
}

bool entry_pairs_with(probe_entry maker, probe_entry taker)
{
    if (entry_is_operator(maker) || entry_is_operator(taker))
        return entries[taker].role == ROLE_FREES &&
               entries[maker].family == entries[taker].family &&
               entry_takes(maker, 'a') == entry_takes(taker, 'a');
    if (taker == ENTRY_FREE_SIZED)
        return !entry_takes(maker, 'a') && !is_paged(maker);
    return taker == ENTRY_FREE_ALIGNED_SIZED ? maker == ENTRY_ALIGNED_ALLOC
                                             : entry_takes(taker, 'p');
}

probe_call call_for(probe_entry entry, size_t bytes, size_t alignment, size_t variety)
{
    if (!entry_takes(entry, 'c')) {
        /* C11 asks for a whole multiple. */
        size_t padding = entry == ENTRY_ALIGNED_ALLOC ? -bytes % alignment : 0;
        return (probe_call){entry, bytes + padding < bytes ? bytes : bytes + padding,
                            .other = entry_takes(entry, 'a') ? alignment : 0};
    }
    static const size_t factors[] = {1, 2, 3, 5, 7, 8, 24, 4096};
    size_t at = variety / 2 % (sizeof factors / sizeof *factors);
    while (bytes % factors[at])
        at--;
    size_t small = factors[at], large = bytes / small;
    return (probe_call){entry, variety % 2 ? small : large, .other = variety % 2 ? large : small};
}

size_t call_bytes(probe_call call)
{
    size_t bytes = call.size;
    bool overflows =
        entry_takes(call.entry, 'c')
            ? __builtin_mul_overflow(call.size, call.other, &bytes)
            : call.entry == ENTRY_PVALLOC &&
                  __builtin_add_overflow(call.size, -call.size % call_alignment(call), &bytes);
    return overflows ? SIZE_MAX : bytes;
}

size_t call_alignment(probe_call call)
{
    return is_paged(call.entry)           ? (size_t)getpagesize()
           : entry_takes(call.entry, 'a') ? call.other
                                          : 1;
}

probe_call call_on(probe_call call, void *block, probe_call maker)
{
    call.block = block;
    call.origin = (probe_origin){maker.entry, maker.size, maker.other, maker.block != NULL};
    return call;
}

static const char *spell_size(size_t size, char text[static PROBE_TEXT])
{
    if (size == SIZE_MAX)
        return "SIZE_MAX";
    if (size > SIZE_MAX - (1 << 24))
        snprintf(text, PROBE_TEXT, "SIZE_MAX - %zu", SIZE_MAX - size);
    else
        snprintf(text, PROBE_TEXT, size >> 40 ? "%#zx" : "%zu", size);
    return text;
}

static void append(char text[static PROBE_TEXT], const char *more)
{
    strncat(text, more, PROBE_TEXT - 1 - strlen(text));
}

static const char *spell(probe_call call, const char *block, char text[static PROBE_TEXT])
{
    const entry_facts *facts = &entries[call.entry];
    text[0] = '\0';
    append(text, !entry_is_operator(call.entry) ? facts->symbol
                 : facts->role == ROLE_MAKES    ? "operator new"
                                                : "operator delete");
    append(text, facts->family == FAMILY_ARRAY ? "[]" : "");
    for (const char *letter = facts->arguments; *letter; letter++) {
        char number[PROBE_TEXT];
        bool is_typed = *letter == 'a' && entry_is_operator(call.entry);
        append(text, letter == facts->arguments ? "(" : ", ");
        append(text, is_typed ? "align_val_t(" : "");
        append(text, *letter == 'p'   ? block
                     : *letter == 'o' ? "&p"
                     : *letter == 't'
                         ? "nothrow"
                         : spell_size(*letter == 's' ? call.size : call.other, number));
        append(text, is_typed ? ")" : "");
        append(text, letter[1] ? "" : ")");
    }
    return text;
}

const char *call_spell(probe_call call, char text[static PROBE_TEXT])
{
    char maker[PROBE_TEXT];
    probe_origin from = call.origin;
    return spell(call,
                 !call.block   ? "NULL"
                 : !from.entry ? "p"
                               : spell((probe_call){from.entry, from.size, .other = from.other},
                                       from.is_resized ? "p" : "NULL", maker),
                 text);
}
