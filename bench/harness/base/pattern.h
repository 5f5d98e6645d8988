/* Contents by which a block can be told from every other, and each of its words from the next. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The pattern with this key is all zeros. */
#define PATTERN_ZEROS UINT64_C(0)

typedef struct pattern_damage {
    size_t bytes; /* 0 if there is none */
    size_t first, last;
    uint8_t found, expected; /* at `first` */
} pattern_damage;

void pattern_fill(void *block, size_t size, uint64_t key);
pattern_damage pattern_compare(const void *block, size_t size, uint64_t key);
/* Returns `text`. It allocates nothing, since the heap may be what is damaged. */
const char *pattern_describe(pattern_damage damage, char text[static 160]);
