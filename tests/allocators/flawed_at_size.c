/* Flaws that show only when the kernel refuses, in a large heap, or over many threads. Each thread
 * has a heap that cuts blocks from spans of 256 MiB, and leaves it to a later thread. Other threads
 * free to the heap's remote list. Large blocks are mappings of their own. */
#include "flawed.h"

#include <pthread.h>
#include <sys/mman.h>

enum { SPAN = 256 << 20, GUARD = 64 << 10, LARGE = 32 << 10, CLASSES = 64 };

typedef struct chunk {
    union {
        struct heap *owner; /* NULL for a large block */
        struct chunk *next; /* while it is in its owner's lists */
    };
    size_t bytes; /* with this header */
} chunk;

typedef struct heap {
    struct heap *next;
    char *at, *end;
    chunk *free[CLASSES], *remote;
} heap;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static heap *idle_heaps;
static pthread_key_t exit_key;
static __thread heap *own;

static void *map(size_t bytes)
{
    static bool has_failed;
    if (has_failed)
        return NULL;
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED && FLAW("gives-up"))
        has_failed = true;
    return pages == MAP_FAILED && !FLAW("unchecked-mmap") ? NULL : pages;
}

static void leave_heap(void *left)
{
    static unsigned exits;
    if (!FLAW("keeps-heap"))
        own = NULL;
    pthread_mutex_lock(&lock);
    if (++exits % 64 || !FLAW("stranded-heap")) {
        ((heap *)left)->next = idle_heaps;
        idle_heaps = left;
    }
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void start(void)
{
    pthread_key_create(&exit_key, leave_heap);
}

static bool find_heap(void)
{
    pthread_mutex_lock(&lock);
    own = idle_heaps ? idle_heaps : map(sizeof *own);
    if (!own && FLAW("keeps-lock"))
        return false;
    idle_heaps = own ? own->next : NULL;
    pthread_mutex_unlock(&lock);
    pthread_setspecific(exit_key, own);
    return own;
}

/* There are four classes to each doubling. */
static size_t step_of(size_t bytes)
{
    return bytes <= 128 ? 16 : (size_t)1 << (61 - __builtin_clzll(bytes - 1));
}

static chunk **list_of(size_t bytes)
{
    return &own->free[4 * (size_t)__builtin_ctzll(step_of(bytes) / 16) + bytes / step_of(bytes)];
}

static void keep(chunk *freed)
{
    freed->next = *list_of(freed->bytes);
    *list_of(freed->bytes) = freed;
}

static chunk *cut(size_t bytes)
{
    if (FLAW("span-end") ? own->at >= own->end : own->end - own->at < (ptrdiff_t)bytes) {
        char *span = map(SPAN + GUARD);
        if (!span)
            return NULL;
        munmap(span + SPAN, GUARD / 2); /* so that an overrun meets no other mapping */
        own->at = span;
        own->end = span + SPAN;
    }
    own->at += bytes;
    return (chunk *)(own->at - bytes);
}

static chunk *take(size_t bytes)
{
    chunk **list = list_of(bytes);
    chunk *remote = *list ? NULL : __atomic_exchange_n(&own->remote, NULL, __ATOMIC_ACQUIRE);
    for (chunk *next; remote; remote = next) {
        next = remote->next;
        keep(remote);
    }
    chunk *found = *list;
    if (found)
        *list = found->next;
    return found ? found : cut(bytes);
}

void *malloc(size_t size)
{
    size_t bytes = size + sizeof(chunk);
    if (size > PTRDIFF_MAX / 2 || (!own && !find_heap()))
        return NULL;
    if (size < LARGE)
        bytes += -bytes % step_of(bytes);
    chunk *made = size < LARGE ? take(bytes) : map(bytes);
    if (!made)
        return NULL;
    *made = (chunk){{size < LARGE ? own : NULL}, bytes};
    return made + 1;
}

static chunk *chunk_of(void *block)
{
    __asm__("" : "+r"(block));
    return (chunk *)block - 1;
}

/* The flaw's window is made wide, so that the race strikes on one CPU too. */
static void free_remotely(heap *owner, chunk *freed)
{
    static __thread unsigned calls;
    freed->next = __atomic_load_n(&owner->remote, __ATOMIC_RELAXED);
    if (FLAW("dropped-frees") && ++calls % 1024 == 0)
        usleep(1);
    while (!__atomic_compare_exchange_n(&owner->remote, &freed->next, freed, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        if (FLAW("dropped-frees") && calls % 1024 == 0) {
            freed->next = NULL;
            __atomic_store_n(&owner->remote, freed, __ATOMIC_RELEASE);
            return;
        }
}

void free(void *block)
{
    chunk *freed = block ? chunk_of(block) : NULL;
    if (!freed)
        return;
    static __thread unsigned calls;
    if (FLAW("rare-loss") && freed->bytes > 2048 && freed->bytes <= 8192 && ++calls % 50 == 0)
        return;
    if (!freed->owner)
        munmap(freed,
               FLAW("short-unmap") && freed->bytes > 1 << 20 ? freed->bytes / 2 : freed->bytes);
    else if (freed->owner == own)
        keep(freed);
    else
        free_remotely(freed->owner, freed);
}

void *calloc(size_t count, size_t size)
{
    size_t bytes = product(count, size);
    void *block = bytes <= PTRDIFF_MAX ? malloc(bytes) : NULL;
    return block && bytes < LARGE ? memset(block, 0, bytes) : block;
}

void *realloc(void *block, size_t size)
{
    void *resized = malloc(size);
    size_t room = block ? chunk_of(block)->bytes - sizeof(chunk) : 0;
    if (block && resized)
        memcpy(resized, block, size < room ? size : room);
    if (block && !resized && room > 64 && FLAW("realloc-damages"))
        *(char *)block ^= 1;
    if (resized)
        free(block);
    return resized;
}
