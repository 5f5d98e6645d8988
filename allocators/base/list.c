#include "base/list.h"

#include "base/pages.h"

#include <string.h>

enum { SMALLEST_MAPPING = 1 << 14, KEY_PAGE = 1 << 18, FIRST_SLOTS = 1024 };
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

/* FNV-1a, with its better bits folded down. */
static uint64_t hash_of(const unsigned char *bytes, size_t size)
{
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001B3U;
    return hash ^ hash >> 32;
}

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
    if (!memsys_list_append(&dictionary->slots, NULL, count))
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
        if (!memsys_list_push(&dictionary->pages, NULL))
            return false;
        page = &dictionary->pages.items[pages];
        if (!reserve(page, KEY_PAGE + key->size))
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
    if (!*slot && keep_copy(dictionary, &key) && memsys_list_push(&dictionary->keys, &key))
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
