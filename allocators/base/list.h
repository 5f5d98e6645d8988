/* Growing arrays and a dictionary for reports, on memory straight from the kernel. All start out
 * zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMSYS_LIST(type)                                                                          \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, mapped;                                                                      \
        bool failed; /* an addition found no memory */                                             \
    }

/* Both return whether there was memory, and may move the items. */
#define memsys_list_append(list, first, how_many)                                                  \
    memsys_list_append_bytes(list, sizeof *(list)->items, 1 ? (first) : (list)->items, how_many)
#define memsys_list_push(list, item) memsys_list_append(list, item, 1)

/* Appends zeroes if `items` is NULL. */
bool memsys_list_append_bytes(void *list, size_t item_size, const void *items, size_t count);
void memsys_list_free(void *list);

typedef MEMSYS_LIST(char) memsys_bytes;

typedef struct memsys_dictionary_key {
    const char *bytes; /* with a terminator after them; they never move */
    size_t size;
    uint64_t hash;
} memsys_dictionary_key;

/* Numbers distinct keys from 0, in the order they come. */
typedef struct memsys_dictionary {
    MEMSYS_LIST(memsys_dictionary_key) keys;
    MEMSYS_LIST(uint32_t) slots;
    MEMSYS_LIST(memsys_bytes) pages;
    bool failed; /* a key found no memory, and got the number 0 */
    /* If it is set, it gives zeroed memory in place of the kernel, and the dictionary is not freed.
     */
    void *(*allocate)(size_t size);
} memsys_dictionary;

uint32_t memsys_dictionary_number(memsys_dictionary *dictionary, const void *key, size_t size);
#define MEMSYS_ABSENT UINT32_MAX
/* The key's number, or MEMSYS_ABSENT. */
uint32_t memsys_dictionary_find(const memsys_dictionary *dictionary, const void *key, size_t size);
/* The dictionary's own copy of the text, so equal texts are equal pointers; "" without memory. */
const char *memsys_dictionary_text(memsys_dictionary *dictionary, const char *text);
void memsys_dictionary_free(memsys_dictionary *dictionary);
