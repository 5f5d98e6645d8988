/* The guest language's part in a record. */
#pragma once

#include "memsys/inline.h"
#include "profile/capture/store.h"

/* Set for good once there has been a guest or a range of code. */
extern MEMSYS_HIDDEN bool memsys_guest_is_known;

/* Takes out the ranges of code that overlap this one, and puts it in unless its label is 0. False
 * if there is no memory. */
bool memsys_guest_label_code(uint64_t start, uint64_t end, memsys_store_ref label);

/* Gives the allocation its task, and replaces its native stack with the one to keep. */
void memsys_guest_describe(memsys_store *store, memsys_allocation *allocation);
