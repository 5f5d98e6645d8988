#include "base/intern_table.h"

#include "base/text.h"

void key_add(key *whole, const void *part, size_t length)
{
    if (whole->length + length >= whole->capacity) {
        whole->capacity = 2 * (whole->length + length) + 64;
        char *larger = arena_alloc(whole->capacity, 1);
        whole->bytes = whole->length ? memcpy(larger, whole->bytes, whole->length) : larger;
    }
    memcpy(whole->bytes + whole->length, part, length);
    whole->length += length;
}

void key_add_text(key *whole, const char *text)
{
    key_add(whole, text, strlen(text) + 1);
}

void key_add_number(key *whole, int64_t number)
{
    key_add(whole, &number, sizeof number);
}

static void *from_arena(size_t size)
{
    return arena_alloc(size, 1);
}

size_t intern_add(intern_table *keys, const void *bytes, size_t length)
{
    keys->dictionary.allocate = from_arena;
    size_t number = memsys_dictionary_number(&keys->dictionary, bytes, length);
    keys->count = keys->dictionary.keys.count;
    return number;
}

size_t intern_add_text(intern_table *keys, const char *text)
{
    return intern_add(keys, text, strlen(text));
}

size_t intern_find(const intern_table *keys, const void *bytes, size_t length)
{
    uint32_t found = memsys_dictionary_find(&keys->dictionary, bytes, length);
    return found == MEMSYS_ABSENT ? INTERN_ABSENT : found;
}

const char *intern_key(const intern_table *keys, size_t number)
{
    return keys->dictionary.keys.items[number].bytes;
}
