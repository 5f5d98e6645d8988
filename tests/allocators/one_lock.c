/* One lock and one set of free lists for all threads, so a block that one thread frees is the next
 * that any other gets. */
#include "bump.h"

#include <pthread.h>

enum { CLASSES = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *free_lists[CLASSES];

static size_t class_of(size_t size)
{
    return size ? (size - 1) / 16 : 0;
}

void *malloc(size_t size)
{
    size_t class = class_of(size);
    if (class >= CLASSES)
        return bump_alloc(size);
    pthread_mutex_lock(&lock);
    void **block = free_lists[class];
    if (block)
        free_lists[class] = *block;
    pthread_mutex_unlock(&lock);
    return block ? block : bump_alloc((class + 1) * 16);
}

void free(void *block)
{
    if (!block || class_of(bump_size(block)) >= CLASSES)
        return;
    pthread_mutex_lock(&lock);
    *(void **)block = free_lists[class_of(bump_size(block))];
    free_lists[class_of(bump_size(block))] = block;
    pthread_mutex_unlock(&lock);
}
