/* Reference-counted blocks. The header starts an ordinary block, and the data follows it, is a
 * second block (resizable), or is someone else's (wrapped). Alignment is by padding, so it works
 * on every backend and external allocator.
 *
 * Creations and destructions are counted with stats off too, because they are a balance.
 */
#include "memsys/core/path.h"

enum { NATURAL_ALIGNMENT = 16, KNOWN_FLAGS = MEMSYS_REF_ZEROED | MEMSYS_REF_RESIZABLE };

_Static_assert(sizeof(memsys_ref) == MEMSYS_REF_HEADER_BYTES, "the size is documented");
_Static_assert(offsetof(memsys_thread, refs) == sizeof(memsys_hot_state),
               "see memsys_ref_counts_of");

static bool shut_down;

static size_t padding_of(const memsys_ref *ref)
{
    return ((size_t)1 << ref->alignment_shift) - 1;
}

static char *aligned(const memsys_ref *ref, char *start)
{
    return start + (-(uintptr_t)start & padding_of(ref));
}

static size_t header_block_size(const memsys_ref *ref)
{
    return ref->flags & (MEMSYS_REF_WRAPPED | MEMSYS_REF_RESIZABLE)
               ? sizeof *ref
               : sizeof *ref + padding_of(ref) + ref->size;
}

/* Never so small that an allocator would align it less. */
static size_t data_block_size(const memsys_ref *ref, size_t size)
{
    return padding_of(ref) + (size < NATURAL_ALIGNMENT ? NATURAL_ALIGNMENT : size);
}

static memsys_request request_for(const memsys_ref *ref, size_t size)
{
    return (memsys_request){.size = size, .external = ref->allocator, .tag = ref->tag};
}

static void *take_block(const memsys_ref *ref, size_t size)
{
    return memsys_request_alloc(MEMSYS_COPY_OF(request_for(ref, size)));
}

static void return_block(const memsys_ref *ref, void *block, size_t size)
{
    memsys_request_free(block, MEMSYS_COPY_OF(request_for(ref, size)));
}

#define COUNT(field)                                                                               \
    do {                                                                                           \
        memsys_thread *thread = memsys_thread_enter();                                             \
        memsys_count(&thread->refs.field);                                                         \
        memsys_thread_leave(thread);                                                               \
    } while (0)

static bool is_too_large(const memsys_ref *ref, size_t size)
{
    return size > PTRDIFF_MAX || sizeof *ref + padding_of(ref) > PTRDIFF_MAX - size;
}

static bool are_valid(const memsys_ref_options *options)
{
    return (options->alignment & (options->alignment - 1)) == 0 &&
           !(options->flags & ~(uint32_t)KNOWN_FLAGS) &&
           (!options->tag || memsys_tag_name(options->tag)) &&
           (!options->allocator || memsys_allocator_is_whole(options->allocator));
}

static memsys_ref header_from(const memsys_ref_options *options, size_t size)
{
    return (memsys_ref){.count = 1,
                        .size = size,
                        .destructor = options->destructor,
                        .context = options->context,
                        .allocator = options->allocator,
                        .tag = options->tag,
                        .flags = (uint8_t)options->flags,
                        .alignment_shift = options->alignment > NATURAL_ALIGNMENT
                                               ? (uint8_t)__builtin_ctzll(options->alignment)
                                               : 0};
}

/* Allocates the header's block, and copies the header into it. */
MEMSYS_ALWAYS_INLINE memsys_ref *place(const memsys_ref *header)
{
    size_t size = header_block_size(header);
    memsys_ref *ref =
        header->allocator || header->tag ? take_block(header, size) : memsys_inline_alloc(size);
    if (MEMSYS_UNLIKELY(!ref))
        return NULL;
    *ref = *header;
    COUNT(refs_created);
    return ref;
}

static memsys_ref *create_resizable(memsys_ref *header)
{
    size_t block_size = data_block_size(header, header->size);
    if (!(header->data_block = take_block(header, block_size)))
        return NULL;
    header->data = aligned(header, header->data_block);
    memsys_ref *ref = place(header);
    if (!ref) {
        return_block(header, header->data_block, block_size);
        errno = ENOMEM;
    }
    return ref;
}

static const memsys_ref_options no_options;

memsys_ref *memsys_ref_create_slowly(size_t size, const memsys_ref_options *options)
{
    options = options ? options : &no_options;
    if (!are_valid(options))
        return memsys_path_fail(EINVAL);
    memsys_ref header = header_from(options, size);
    if (is_too_large(&header, size))
        return memsys_path_fail(ENOMEM);
    memsys_ref *ref;
    if (header.flags & MEMSYS_REF_RESIZABLE)
        ref = create_resizable(&header);
    else if ((ref = place(&header)))
        ref->data = aligned(&header, (char *)(ref + 1));
    if (ref && (header.flags & MEMSYS_REF_ZEROED))
        memset(ref->data, 0, size);
    return ref;
}

memsys_ref *memsys_ref_create(size_t size, const memsys_ref_options *options)
{
    return memsys_inline_ref_create(size, options);
}

memsys_ref *memsys_ref_wrap(void *data, size_t size, const memsys_ref_options *options)
{
    options = options ? options : &no_options;
    if (!are_valid(options) || options->alignment || options->flags)
        return memsys_path_fail(EINVAL);
    memsys_ref header = header_from(options, size);
    header.data = data;
    header.flags = MEMSYS_REF_WRAPPED;
    return place(&header);
}

static bool is_usable(memsys_ref *ref, const char *call)
{
    return ref && (!memsys_debugging() || memsys_debug_is_live(ref, call));
}

void memsys_ref_acquire_slowly(memsys_ref *ref)
{
    if (!is_usable(ref, "acquire"))
        return;
    if (memsys_thread_has_stats())
        COUNT(acquires);
    memsys_ref_raise(ref);
}

void memsys_ref_destroy(memsys_ref *ref)
{
    if (ref->flags == MEMSYS_REF_BARE)
        *ref = (memsys_ref){.size = ref->size};
    if (ref->destructor && !__atomic_load_n(&shut_down, __ATOMIC_RELAXED))
        ref->destructor(ref->data, ref->size, ref->context);
    if (ref->data_block)
        return_block(ref, ref->data_block, data_block_size(ref, ref->size));
    if (ref->allocator || ref->tag)
        return_block(ref, ref, header_block_size(ref));
    else
        memsys_inline_free(ref, header_block_size(ref));
    COUNT(refs_destroyed);
}

void memsys_ref_release_slowly(memsys_ref *ref)
{
    if (!is_usable(ref, "release"))
        return;
    if (memsys_ref_lower(ref))
        memsys_ref_destroy(ref);
    else if (memsys_thread_has_stats())
        COUNT(releases);
}

void memsys_ref_acquire(memsys_ref *ref)
{
    memsys_inline_ref_acquire(ref);
}

void memsys_ref_release(memsys_ref *ref)
{
    memsys_inline_ref_release(ref);
}

void *memsys_ref_data(const memsys_ref *ref)
{
    return memsys_inline_ref_data(ref);
}

size_t memsys_ref_size(const memsys_ref *ref)
{
    return ref ? ref->size : 0;
}

int64_t memsys_ref_count(const memsys_ref *ref)
{
    return ref ? __atomic_load_n(&ref->count, __ATOMIC_ACQUIRE) : 0;
}

memsys_status memsys_ref_resize(memsys_ref *ref, size_t size)
{
    if (!is_usable(ref, "resize") || !(ref->flags & MEMSYS_REF_RESIZABLE))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "only a block created with MEMSYS_REF_RESIZABLE can be resized");
    size_t offset = (size_t)(ref->data - ref->data_block);
    memsys_request old = request_for(ref, data_block_size(ref, ref->size));
    char *block = is_too_large(ref, size)
                      ? memsys_path_fail(ENOMEM)
                      : memsys_request_realloc(ref->data_block, &old, data_block_size(ref, size));
    if (!block)
        return memsys_fail(MEMSYS_NO_MEMORY, "no memory to resize a block from %zu to %zu bytes",
                           ref->size, size);
    ref->data_block = block;
    ref->data = aligned(ref, block);
    if (ref->data != block + offset)
        memmove(ref->data, block + offset, size < ref->size ? size : ref->size);
    if ((ref->flags & MEMSYS_REF_ZEROED) && size > ref->size)
        memset(ref->data + ref->size, 0, size - ref->size);
    ref->size = size;
    return MEMSYS_OK;
}

/* Destructions first, so that the sum is never too low. */
int64_t memsys_live_refs(void)
{
    uint64_t live = 0;
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        live -= memsys_counter_read(&thread->refs.refs_destroyed);
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        live += memsys_counter_read(&thread->refs.refs_created);
    return (int64_t)live;
}

void memsys_shutdown(void)
{
    __atomic_store_n(&shut_down, true, __ATOMIC_SEQ_CST);
}
