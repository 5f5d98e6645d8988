/* Names in the store, each distinct one once: a tag, a type, or a frame of the guest language. A
 * record holds its label, so it keeps its name when a tag is reused or code is generated anew. */
#pragma once

#include "memsys/guest.h"
#include "profile/capture/store.h"

/* Stored as the words of a memsys_stored_stack, up to the second terminator. */
typedef struct memsys_label {
    uint32_t line;
    /* The name, then the file. Whatever a stack's words fill, two terminators follow. */
    char texts[(MEMSYS_STACK_DEPTH + 1) * sizeof(uint64_t) - sizeof(uint32_t)];
} memsys_label;

_Static_assert(sizeof(uint32_t) + 2 * (MEMSYS_MAX_GUEST_NAME + 1UL) <=
                   MEMSYS_STACK_DEPTH * sizeof(uint64_t),
               "a label is read as a stack is");

/* A stored return with this module is a frame of the guest, and its address is a label. */
enum { MEMSYS_GUEST_FRAME = UINT16_MAX };

/* Returns 0 if the store is full. Either text may be NULL. */
memsys_store_ref memsys_labels_intern(memsys_store *store, const char *name, const char *file,
                                      uint32_t line);
