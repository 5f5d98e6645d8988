/* Turns stacks of calls into stacks of frames. Each distinct call is looked up once, and only when
 * it is asked for. The profile may gain modules and stacks between the calls. */
#pragma once

#include "profile/analyse/symbols.h"

typedef struct memsys_resolver {
    memsys_profile *profile;
    memsys_symbols symbols;
    memsys_dictionary calls, places, routes;
    MEMSYS_LIST(uint32_t) first_frames; /* by the call's number */
    MEMSYS_LIST(uint32_t) route;        /* the places of the stack in hand */
} memsys_resolver;

void memsys_resolver_open(memsys_resolver *state, memsys_profile *profile);
/* Both return false if memory ran out. The first gives the stack its site alone, for which it need
 * not read libc's debug information; the second also gives it its frames and its route. */
bool memsys_resolver_find_site(memsys_resolver *state, memsys_stack *stack);
bool memsys_resolver_find_frames(memsys_resolver *state, memsys_stack *stack);
void memsys_resolver_close(memsys_resolver *state);
