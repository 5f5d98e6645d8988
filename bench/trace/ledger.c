#include "trace/ledger.h"

#include <sys/mman.h>

enum {
    FIRST_CAPACITY = 4096,
    /* Part of the format. A lane keeps up to so many free slots for itself, which keeps the lanes
     * of a replay off each other's cache lines. */
    KEPT_SLOTS = 1024
};

void ledger_open(ledger *book, ledger_slot *slots, size_t capacity)
{
    *book = (ledger){.slots = slots, .capacity = capacity, .borrowed = slots != NULL};
}

void ledger_close(ledger *book)
{
    if (book->slots && !book->borrowed)
        munmap(book->slots, book->capacity * sizeof *book->slots);
    book->slots = NULL;
}

const char *ledger_grow(ledger *book)
{
    if (book->borrowed || book->capacity >= TRACE_MAX_SLOTS)
        return "too many blocks are live at once";
    size_t capacity = book->capacity ? 2 * book->capacity : FIRST_CAPACITY;
    size_t bytes = capacity * sizeof *book->slots;
    void *slots =
        book->slots ? mremap(book->slots, bytes / 2, bytes, MREMAP_MAYMOVE)
                    : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        return "there is no memory for its live blocks";
    book->slots = slots;
    book->capacity = capacity;
    return NULL;
}

void ledger_end_segment(ledger *book)
{
    for (size_t lane = 0; lane < book->totals.lanes; lane++) {
        ledger_stack *freed = &book->freed[lane];
        if (freed->count <= KEPT_SLOTS)
            continue;
        book->slots[freed->bottom].size = book->common.top;
        book->common.top = freed->top;
        book->common.count += freed->count;
        freed->count = 0;
    }
}
