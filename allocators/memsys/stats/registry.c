#include "memsys/stats/registry.h"

#include "memsys/core/control.h"

#include <string.h>

static memsys_name tag_entries[MEMSYS_MAX_TAGS + 1];
static memsys_name counter_entries[MEMSYS_MAX_COUNTERS + 1];

memsys_names memsys_tag_names = {"tag", MEMSYS_MAX_TAGS, 0, tag_entries};
memsys_names memsys_counter_names = {"counter", MEMSYS_MAX_COUNTERS, 0, counter_entries};

static bool is_name(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return text[length] == '\0' && length >= 1 && length <= MEMSYS_MAX_NAME;
}

/* The entry of that name, or else the first that is vacant. */
static uint32_t place_for(const memsys_names *names, const char *text)
{
    uint32_t vacant = names->count + 1;
    for (uint32_t index = names->count; index >= 1; index--) {
        if (!names->entries[index].uses)
            vacant = index;
        else if (strcmp(names->entries[index].text, text) == 0)
            return index;
    }
    return vacant;
}

static bool enter(memsys_names *names, uint32_t index, const memsys_name *wanted)
{
    memsys_name *entry = &names->entries[index];
    if (!entry->uses)
        memcpy(entry, wanted, offsetof(memsys_name, uses));
    else if (entry->kind != wanted->kind || entry->always != wanted->always)
        return false;
    __atomic_store_n(&entry->uses, entry->uses + 1, __ATOMIC_RELEASE);
    if (index > names->count)
        __atomic_store_n(&names->count, index, __ATOMIC_RELEASE);
    return true;
}

memsys_status memsys_names_register(memsys_names *names, const char *text, memsys_counter_kind kind,
                                    unsigned flags, uint32_t *number)
{
    if (!text || !is_name(text))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the name of a %s is 1 to %d printable ASCII characters", names->noun,
                           MEMSYS_MAX_NAME);
    if (!number || (flags & ~MEMSYS_ALWAYS))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the %s '%s' needs a place for its number, and flags of 0 or "
                           "MEMSYS_ALWAYS",
                           names->noun, text);
    memsys_name wanted = {.kind = kind, .always = flags & MEMSYS_ALWAYS};
    memcpy(wanted.text, text, strlen(text));

    memsys_lock();
    uint32_t index = place_for(names, text);
    bool agrees = index <= names->limit && enter(names, index, &wanted);
    memsys_unlock();

    if (index > names->limit)
        return memsys_fail(MEMSYS_LIMIT,
                           "no room for the %s '%s': the limit is %u; use fewer names at once",
                           names->noun, text, names->limit);
    if (!agrees)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the %s '%s' is registered with another kind or other flags; choose "
                           "another name",
                           names->noun, text);
    *number = index;
    return MEMSYS_OK;
}
