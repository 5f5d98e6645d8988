/* The guest language's part in a record. */
#pragma once

#include "memsys/inline.h"
#include "profile/capture/store.h"

/* Set for good once there has been a guest or a range of code. */
extern MEMSYS_HIDDEN bool memsys_guest_is_known;

/* Gives the allocation its task, and replaces its native stack with the one to keep. */
void memsys_guest_describe(memsys_store *store, memsys_allocation *allocation);
