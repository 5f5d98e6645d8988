#include "commands/refused_calls.h"

#include "benchmark/measure/worker/kernel_calls.h"
#include "memsys/inline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_TOUCHED = 8 << 20, ALIGNMENT = 4096 };

void refusal_start(bool (*refuses)(const char *call))
{
#ifdef MEMSYS_SANITIZED
    (void)refuses;
    probe_end(PROBE_UNFINISHED, "",
              "this build has a sanitizer, which ends the process when it is refused memory");
#else
    if (refuses && !kernel_calls_refuse(refuses))
        probe_end(PROBE_UNFINISHED, "",
                  "the system calls cannot be intercepted (%s), which needs seccomp's user "
                  "notification of Linux 5.5",
                  strerror(errno));
#endif
}

/* The loader takes a library's thread-local data from our own malloc, at the first use, and aborts
 * if it gets none. A preloaded library would not meet that, so our malloc gets room beforehand. */
void refusal_prepare_thread(void)
{
    if (probe_backend == memsys_backend_system())
        return;
    void *volatile room = malloc(60 << 10);
    free(room);
}

/* As in the check `errno`, a wrong code breaks the contract, and errno is only a difference. */
static void expect_enomem(probe_call call)
{
    if (call.entry == ENTRY_POSIX_MEMALIGN) {
        if (probe_returned_code() != ENOMEM)
            probe_broken(call, "it returned %d, not ENOMEM", probe_returned_code());
    } else if (errno != ENOMEM) {
        char text[PROBE_TEXT];
        snprintf(text, sizeof text, "a refused %s does not set errno to ENOMEM",
                 entries[call.entry].symbol);
        if (!strstr(probe_shared->differences, text))
            probe_differs("%s", text);
    }
}

/* Returns the call that was refused, if any. */
static probe_call make(held *own, probe_entry entry, size_t size)
{
    bool resizes = entries[entry].role == ROLE_RESIZES;
    if (entry == ENTRY_ALIGNED_ALLOC) /* C11 asks for a multiple */
        size += -size % ALIGNMENT;
    probe_call call = call_for(resizes ? ENTRY_MALLOC : entry, size, ALIGNMENT, 0);
    errno = 0;
    if (!own->block && !(*own = held_make(call)).block)
        return call;
    call = call_for(entry, 2 * size, ALIGNMENT, 0);
    errno = 0;
    if (resizes && own->marked < 2 * size && !held_resize(own, call))
        return call;
    return (probe_call){.entry = ENTRY_NONE};
}

probe_call refused_calls_make(refused_calls *own, bool is_lasting)
{
    probe_call first = {.entry = ENTRY_NONE};
    for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_LAST_C_MAKER; entry++) {
        probe_call refused = {.entry = ENTRY_NONE};
        if (probe_has(entry))
            refused = make(&own->blocks[entry], entry, own->size);
        if (refused.entry)
            expect_enomem(refused);
        first = first.entry ? first : refused;
        /* Some allocators touch every page for calloc, and most for realloc. So at a large size
         * the others follow malloc only if they will be refused too. */
        if (own->size > LARGEST_TOUCHED && !(first.entry && is_lasting))
            break;
    }
    return first;
}

void refused_calls_free(refused_calls *own)
{
    for (held *each = own->blocks; each < own->blocks + LENGTH(own->blocks); each++) {
        if (each->block) {
            held_expect_aligned(each);
            held_verify(each, each->call, "a live block changed");
        }
        held_free(each, ENTRY_FREE);
    }
}
