#include "base/intern_table.h"

#include "base/text.h"

enum { FIRST_SLOTS = 16, LARGEST_SPARE = 1 << 20 };

struct intern_entry {
    const char *bytes;
    size_t length;
    uint64_t hash;
};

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

static uint32_t *slot_for(const intern_table *keys, const struct intern_entry *wanted)
{
    for (size_t at = wanted->hash;; at++) {
        uint32_t *slot = &keys->slots[at & (keys->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const struct intern_entry *entry = &keys->entries[*slot - 1];
        if (entry->hash == wanted->hash && entry->length == wanted->length &&
            memcmp(entry->bytes, wanted->bytes, wanted->length) == 0)
            return slot;
    }
}

static void grow(intern_table *keys)
{
    keys->slot_count = keys->slot_count ? 4 * keys->slot_count : FIRST_SLOTS;
    keys->slots = arena_alloc(keys->slot_count, sizeof *keys->slots);
    for (size_t i = 0; i < keys->count; i++)
        *slot_for(keys, &keys->entries[i]) = (uint32_t)(i + 1);
}

static const char *copy_of(intern_table *keys, const void *bytes, size_t length)
{
    if (length >= keys->spare_size) {
        size_t ahead = 64 * keys->count;
        keys->spare_size = length + 1 + (ahead < LARGEST_SPARE ? ahead : LARGEST_SPARE);
        keys->spare = arena_alloc(keys->spare_size, 1);
    }
    const char *copy = memcpy(keys->spare, bytes, length);
    keys->spare += length + 1;
    keys->spare_size -= length + 1;
    return copy;
}

size_t intern_add(intern_table *keys, const void *bytes, size_t length)
{
    if (2 * keys->count >= keys->slot_count)
        grow(keys);
    struct intern_entry entry = {bytes, length, hash_of(bytes, length)};
    uint32_t *slot = slot_for(keys, &entry);
    if (*slot == 0) {
        entry.bytes = copy_of(keys, bytes, length);
        ARENA_APPEND(keys->entries, keys->count, entry);
        *slot = (uint32_t)keys->count;
    }
    return *slot - 1;
}

size_t intern_add_text(intern_table *keys, const char *text)
{
    return intern_add(keys, text, strlen(text));
}

size_t intern_find(const intern_table *keys, const void *bytes, size_t length)
{
    struct intern_entry entry = {bytes, length, hash_of(bytes, length)};
    uint32_t found = keys->count ? *slot_for(keys, &entry) : 0;
    return found ? found - 1 : INTERN_ABSENT;
}

const char *intern_key(const intern_table *keys, size_t number)
{
    return keys->entries[number].bytes;
}
