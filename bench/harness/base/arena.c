#include "base/arena.h"

#include "base/problem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct __attribute__((aligned(16))) header {
    struct header *previous, *next;
} header;

static header blocks = {&blocks, &blocks};

static void *resize(header *old, size_t count, size_t size)
{
    size_t bytes;
    header *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) &&
        !__builtin_add_overflow(bytes, sizeof *block, &bytes))
        block = old ? realloc(old, bytes) : calloc(1, bytes);
    require_memory(block);
    if (!old)
        *block = (header){&blocks, blocks.next};
    block->previous->next = block->next->previous = block;
    return block + 1;
}

void *arena_alloc(size_t count, size_t size)
{
    return resize(NULL, count, size);
}

void *arena_grow(void *array, size_t count, size_t size)
{
    if (!array)
        return resize(NULL, 1, size);
    bool full = count != 0 && (count & (count - 1)) == 0;
    return full ? resize((header *)array - 1, 2 * count, size) : array;
}

char *arena_copy(const char *text, size_t length)
{
    return memcpy(arena_alloc(length + 1, 1), text, length);
}

char *arena_format_list(const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = arena_alloc(size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_format_list(format, arguments);
    va_end(arguments);
    return text;
}

/* The newest block comes first. */
static void release_inside(header *newer, header *older)
{
    for (header *block = newer->next; block != older;) {
        header *next = block->next;
        free(block);
        block = next;
    }
    newer->next = older;
    older->previous = newer;
}

arena_mark arena_set_mark(void)
{
    return (header *)arena_alloc(1, 0) - 1;
}

void arena_release_to(arena_mark mark)
{
    release_inside(&blocks, mark->next);
}

void arena_release_between(arena_mark earlier, arena_mark later)
{
    release_inside(later->previous, earlier->next);
}

void arena_release(void)
{
    release_inside(&blocks, &blocks);
}
