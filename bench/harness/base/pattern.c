#include "base/pattern.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

/* Word i of a pattern is (i + 1) times this, which is odd unless the key is 0. */
static uint64_t stride_of(uint64_t key)
{
    uint64_t mixed = key * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ (mixed >> 29)) | (key != PATTERN_ZEROS);
}

void pattern_fill(void *block, size_t size, uint64_t key)
{
    uint8_t *bytes = block;
    uint64_t stride = stride_of(key);
    uint64_t word = stride;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word, word += stride)
        memcpy(bytes + at, &(uint64_t){htole64(word)}, sizeof word);
    for (; at < size; at++, word >>= 8)
        bytes[at] = (uint8_t)word;
}

pattern_damage pattern_compare(const void *block, size_t size, uint64_t key)
{
    const uint8_t *bytes = block;
    uint64_t stride = stride_of(key);
    size_t at = 0;
    for (uint64_t word = stride; at + sizeof word <= size; at += sizeof word, word += stride) {
        uint64_t found;
        memcpy(&found, bytes + at, sizeof found);
        if (le64toh(found) != word)
            break;
    }
    pattern_damage damage = {0};
    for (; at < size; at++) {
        uint8_t expected = (uint8_t)((at / 8 + 1) * stride >> (at % 8 * 8));
        uint8_t found = bytes[at];
        if (found == expected)
            continue;
        if (damage.bytes++ == 0)
            damage = (pattern_damage){1, at, at, found, expected};
        damage.last = at;
    }
    return damage;
}

const char *pattern_describe(pattern_damage damage, char text[static 160])
{
    int length = snprintf(text, 160, "byte %zu is 0x%02x, not 0x%02x", damage.first, damage.found,
                          damage.expected);
    if (damage.bytes > 1)
        snprintf(text + length, 160 - (size_t)length, "; %zu bytes differ, up to byte %zu",
                 damage.bytes, damage.last);
    return text;
}
