/* Blocks that the shim causes are never the program's, so they come from here and are not counted.
 * They are few and last, so a free gives nothing back, and no lock is needed. */
#include "base/allocator_pages.h"
#include "preload/shim.h"

enum { ALIGNMENT = 16 };
/* A bit of the size, which stands before each block. */
#define LENT ((size_t)1 << 63)

/* It shares no page with the shim's other data, which a scan leaves out. */
char shim_private_memory[SHIM_PRIVATE_SIZE]
    __attribute__((aligned(1 << MEMSYS_ALLOCATOR_PAGE_BITS)));
static size_t used;
static void *largest;

void *shim_private_alloc(size_t alignment, size_t size)
{
    if (size >= SHIM_PRIVATE_SIZE || alignment >= SHIM_PRIVATE_SIZE)
        return NULL;
    alignment = alignment < ALIGNMENT ? ALIGNMENT : alignment;
    size_t room = sizeof size + alignment + size;
    size_t start = __atomic_fetch_add(&used, room, __ATOMIC_RELAXED);
    if (start + room > SHIM_PRIVATE_SIZE)
        return NULL;
    char *block = shim_private_memory + start + sizeof size;
    block += -(uintptr_t)block & (alignment - 1);
    memcpy(block - sizeof size, &size, sizeof size);
    if (!shim.backend && (!largest || size > shim_private_size(largest)))
        largest = block;
    return block;
}

void *shim_private_largest(void)
{
    return largest;
}

static size_t word_before(const void *block)
{
    size_t word;
    memcpy(&word, (const char *)block - sizeof word, sizeof word);
    return word;
}

size_t shim_private_size(const void *block)
{
    return word_before(block) & ~LENT;
}

static void set_lent(void *block, bool is_lent)
{
    size_t word = shim_private_size(block) | (is_lent ? LENT : 0);
    memcpy((char *)block - sizeof word, &word, sizeof word);
    __atomic_fetch_add(&shim.process->untracked_blocks, is_lent ? 1 : -1, __ATOMIC_RELAXED);
}

void shim_private_lend(void *block)
{
    set_lent(block, true);
}

bool shim_private_is_lent(const void *block)
{
    return word_before(block) & LENT;
}

void shim_private_take_back(void *block)
{
    if (shim_private_is_lent(block))
        set_lent(block, false);
}
