#include "base/list.h"

#include "base/pages.h"

#include <string.h>

enum { SMALLEST_MAPPING = 1 << 14, KEY_PAGE = 1 << 18, FIRST_SLOTS = 16 };
enum { HUGE_PAGE = 2 << 20, LARGE_LIST = 16 * HUGE_PAGE };

/* Page faults are most of the cost of a large list, so it grows without a copy, in huge pages. */
static bool reserve(memsys_bytes *list, size_t needed)
{
    if (needed <= list->mapped)
        return true;
    size_t size = needed > SMALLEST_MAPPING / 2 ? 2 * needed : SMALLEST_MAPPING;
    size -= size >= LARGE_LIST ? size % HUGE_PAGE : 0;
    char *items =
        list->items ? memsys_pages_remap(list->items, list->mapped, size) : memsys_pages_map(size);
    if (!items)
        return false;
    if (size >= LARGE_LIST)
        madvise(items, size, MADV_HUGEPAGE);
    list->items = items;
    list->mapped = size;
    return true;
}

/* All lists have one layout. Copying it in and out keeps to the compiler's aliasing rules. */
bool memsys_list_append_bytes(void *any_list, size_t item_size, const void *items, size_t count)
{
    if (count == 0)
        return true;
    memsys_bytes list;
    memcpy(&list, any_list, sizeof list);
    size_t used = list.count * item_size;
    bool fits = reserve(&list, used + count * item_size) && list.items;
    if (fits && items)
        memcpy(list.items + used, items, count * item_size);
    else if (fits)
        memset(list.items + used, 0, count * item_size);
    list.count += fits ? count : 0;
    list.failed |= !fits;
    memcpy(any_list, &list, sizeof list);
    return fits;
}

void memsys_list_free(void *any_list)
{
    memsys_bytes list;
    memcpy(&list, any_list, sizeof list);
    if (list.items)
        memsys_pages_unmap(list.items, list.mapped);
    memset(any_list, 0, sizeof list);
}

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 32;
}

static uint64_t hash_of(const char *bytes, size_t length)
{
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)bytes[length - 1];
    return mix(mix(hash ^ word));
}

/* Room for so many bytes in one of the dictionary's lists. */
static bool make_room(const memsys_dictionary *dictionary, void *any_list, size_t needed)
{
    memsys_bytes list;
    memcpy(&list, any_list, sizeof list);
    if (dictionary->allocate && needed > list.mapped) {
        char *items = dictionary->allocate(2 * needed);
        list.items = list.mapped ? memcpy(items, list.items, list.mapped) : items;
        list.mapped = 2 * needed;
    }
    bool fits = reserve(&list, needed);
    memcpy(any_list, &list, sizeof list);
    return fits;
}

#define APPEND(dictionary, list, first, how_many)                                                  \
    (make_room(dictionary, list, ((list)->count + (how_many)) * sizeof *(list)->items) &&          \
     memsys_list_append(list, first, how_many))

/* A slot holds its key's number + 1, or 0. */
static uint32_t *slot_of(const memsys_dictionary *dictionary, const memsys_dictionary_key *key)
{
    for (size_t at = key->hash;; at++) {
        uint32_t *slot = &dictionary->slots.items[at & (dictionary->slots.count - 1)];
        if (!*slot)
            return slot;
        const memsys_dictionary_key *known = &dictionary->keys.items[*slot - 1];
        if (known->hash == key->hash && known->size == key->size &&
            memcmp(known->bytes, key->bytes, key->size) == 0)
            return slot;
    }
}

static bool add_slots(memsys_dictionary *dictionary)
{
    size_t count = dictionary->slots.count ? 2 * dictionary->slots.count : FIRST_SLOTS;
    dictionary->slots.count = 0;
    if (!APPEND(dictionary, &dictionary->slots, NULL, count))
        return false;
    for (uint32_t number = 0; number < dictionary->keys.count; number++)
        *slot_of(dictionary, &dictionary->keys.items[number]) = number + 1;
    return true;
}

static bool keep_copy(memsys_dictionary *dictionary, memsys_dictionary_key *key)
{
    size_t pages = dictionary->pages.count;
    memsys_bytes *page = pages ? &dictionary->pages.items[pages - 1] : NULL;
    if (!page || page->mapped - page->count <= key->size) {
        if (!APPEND(dictionary, &dictionary->pages, NULL, 1))
            return false;
        page = &dictionary->pages.items[pages];
        size_t ahead = 64 * (dictionary->keys.count + 1);
        if (!make_room(dictionary, page, (ahead < KEY_PAGE ? ahead : KEY_PAGE) + key->size))
            return false;
    }
    key->bytes = memcpy(page->items + page->count, key->bytes, key->size);
    page->count += key->size + 1;
    return true;
}

uint32_t memsys_dictionary_number(memsys_dictionary *dictionary, const void *bytes, size_t size)
{
    if (!dictionary->failed && dictionary->keys.count >= dictionary->slots.count / 2)
        dictionary->failed = !add_slots(dictionary);
    if (dictionary->failed)
        return 0;
    memsys_dictionary_key key = {size ? bytes : "", size, hash_of(bytes, size)};
    uint32_t *slot = slot_of(dictionary, &key);
    if (!*slot && keep_copy(dictionary, &key) && APPEND(dictionary, &dictionary->keys, &key, 1))
        *slot = (uint32_t)dictionary->keys.count;
    dictionary->failed = !*slot;
    return *slot ? *slot - 1 : 0;
}

uint32_t memsys_dictionary_find(const memsys_dictionary *dictionary, const void *bytes, size_t size)
{
    if (!dictionary->slots.count)
        return MEMSYS_ABSENT;
    return *slot_of(dictionary, &(memsys_dictionary_key){bytes, size, hash_of(bytes, size)}) - 1;
}

const char *memsys_dictionary_text(memsys_dictionary *dictionary, const char *text)
{
    uint32_t number = memsys_dictionary_number(dictionary, text, strlen(text));
    return dictionary->failed ? "" : dictionary->keys.items[number].bytes;
}

void memsys_dictionary_free(memsys_dictionary *dictionary)
{
    for (size_t page = 0; page < dictionary->pages.count; page++)
        memsys_list_free(&dictionary->pages.items[page]);
    memsys_list_free(&dictionary->pages);
    memsys_list_free(&dictionary->slots);
    memsys_list_free(&dictionary->keys);
    dictionary->failed = false;
}
