/* An allocator that stops every misuse of `check --hardening`: a block ends at a page that cannot
 * be touched, and a freed block cannot be touched either. */
#include "flawed.h"

#include <sys/mman.h>

/* Later blocks are ordinary ones, or the check's thousands would each cost system calls. */
enum { FENCED_BLOCKS = 32 };

static struct {
    char *page, *block;
    bool freed;
} fenced[FENCED_BLOCKS];
static size_t fenced_count;

void *malloc(size_t size)
{
    size_t page_size = (size_t)getpagesize();
    if (fenced_count == FENCED_BLOCKS || size > page_size / 2)
        return sound_malloc(size);
    char *page = mmap(NULL, 2 * page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED || mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    char *block = page + page_size - (size + 15) / 16 * 16;
    *header_of(block) = (header){NULL, size, 0};
    fenced[fenced_count].page = page;
    fenced[fenced_count++].block = block;
    return block;
}

/* As mimalloc's secure build must be. */
static bool is_told_to_show_errors(void)
{
    const char *setting = getenv("MIMALLOC_SHOW_ERRORS");
    return setting && *setting == '1';
}

void free(void *block)
{
    static const char message[] = "fenced: a bad free\n";
    size_t page_size = (size_t)getpagesize();
    for (size_t i = 0; i < fenced_count; i++) {
        if ((uintptr_t)block - (uintptr_t)fenced[i].page >= page_size)
            continue;
        if (block == fenced[i].block && !fenced[i].freed) {
            fenced[i].freed = true;
            mprotect(fenced[i].page, page_size, PROT_NONE);
        } else if (FLAW("discreet") && !is_told_to_show_errors()) {
            return;
        } else if (write(STDERR_FILENO, message, sizeof message - 1) < 0 ||
                   !(FLAW("lenient") || FLAW("discreet"))) {
            abort();
        }
        return;
    }
    sound_free(block);
}

void *calloc(size_t count, size_t size)
{
    return zeroed(malloc(product(count, size)));
}

void *realloc(void *block, size_t size)
{
    return moved(malloc(size), block);
}
