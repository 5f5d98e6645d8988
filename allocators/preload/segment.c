/* The shim's side of the shared segment, and the two sources of memory that it gives the library.
 */
#include "preload/record_region.h"
#include "preload/shim.h"
#include "profile/capture/spinlock.h"
#include "profile/scan/scan.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SANDBOXED_THREADS = 1024 };

static char link_path[64], file_name[64];
static segment_process unlisted;

/* Under the control lock. */
static size_t chunk_count, records_left;
static memsys_thread *next_record;

static void *store_pages;
static size_t store_pages_size;

/* The harness may be gone, and its process id another's, so the link is checked first. The bare
 * calls are no cancellation points, as malloc must not be one. */
static void *map_by_path(uint64_t offset, size_t size)
{
    char target[64] = "";
    if (readlinkat(AT_FDCWD, link_path, target, sizeof target - 1) < 0 ||
        !strstr(target, file_name))
        return MAP_FAILED;
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, link_path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return MAP_FAILED;
    if (offset == 0)
        flock(descriptor, LOCK_SH);
    void *part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    syscall(SYS_close, descriptor);
    return part;
}

/* Remapping 0 bytes of a shared mapping makes a second one of the same file, of any length. It
 * needs address space for a moment, but no path or descriptor, whose number another thread may
 * expect. */
static void *map_from_header(uint64_t offset, size_t size)
{
    char *whole = mremap(shim.header, 0, offset + size, MREMAP_MAYMOVE);
    if (whole == MAP_FAILED)
        return MAP_FAILED;
    munmap(whole, offset);
    return whole + offset;
}

static void *map_part(uint64_t offset, size_t size)
{
    void *part = shim.header ? map_from_header(offset, size) : MAP_FAILED;
    if (part == MAP_FAILED)
        part = map_by_path(offset, size);
    if (part == MAP_FAILED)
        return NULL;
    madvise(part, size, MADV_DONTDUMP); /* a core dump would fill every hole */
    return part;
}

static void *map_extent(size_t size, uint64_t *offset)
{
    if (shim.process == &unlisted || memsys_is_sandboxed())
        return NULL;
    uint64_t room = segment_whole_units(size);
    uint64_t start = __atomic_load_n(&shim.header->used, __ATOMIC_RELAXED);
    do {
        if (room > shim.header->size - start)
            return NULL;
    } while (!__atomic_compare_exchange_n(&shim.header->used, &start, start + room, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    void *extent = map_part(start, size);
    if (extent)
        *offset = start;
    return extent;
}

bool shim_segment_attach(void)
{
    shim.process = &unlisted;
    const char *setting = getenv(SEGMENT_VARIABLE);
    if (!setting || sscanf(setting, "%63s %63s", link_path, file_name) != 2)
        return false;
    segment_header *header = map_part(0, sizeof *header);
    if (!header || header->layout != SEGMENT_LAYOUT)
        return false;
    shim.header = header;
    shim.settings = header->settings;
    return true;
}

const char *shim_segment_path(void)
{
    return link_path;
}

void shim_segment_join(void)
{
    segment_process *parent = shim.process;
    chunk_count = records_left = 0;
    if (memsys_is_sandboxed()) {
        segment_note_launch(shim.header, shim.pid,
                            __atomic_load_n(&shim.header->processes, __ATOMIC_RELAXED), "a child",
                            SEGMENT_SANDBOX);
        shim.process = &unlisted;
        unlisted.kept_count = 0;
        return;
    }
    uint32_t index = __atomic_fetch_add(&shim.header->processes, 1, __ATOMIC_RELAXED);
    segment_process *own = index < shim.header->process_limit
                               ? map_part(segment_slot_offset(index), sizeof *own)
                               : NULL;
    if (!own) {
        __atomic_fetch_add(&shim.header->lost, 1, __ATOMIC_RELAXED);
        own = &unlisted;
        own->kept_count = 0;
    }
    own->forked_from = shim.is_forked ? (uint32_t)memsys_own_guide.identity : 0;
    memsys_own_guide.identity = index + 1;
    memsys_own_guide.is_ending = false;
    own->pid = shim.pid;
    own->parent = getppid();
    own->is_forked = shim.is_forked;
    if (shim.is_forked) {
        own->command_size = parent->command_size;
        memmove(own->command, parent->command, sizeof own->command);
        memmove(own->file, parent->file, sizeof own->file);
        own->own_allocator = parent->own_allocator;
    } else if (shim.settings.names_files && getauxval(AT_BASE)) { /* or else it is the loader's */
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", own->file, sizeof own->file - 1);
    }
    shim.process = own;
    if (parent != &unlisted)
        munmap(parent, sizeof *parent);
    if (store_pages)
        munmap(store_pages, store_pages_size);
    store_pages = NULL;
}

void *shim_segment_recording(void)
{
    return map_part(shim.settings.recording, RECORD_REGION_BYTES);
}

void shim_segment_describe(int count, char **arguments)
{
    segment_process *own = shim.process;
    size_t used = 0;
    for (int i = 0; i < count && used < sizeof own->command; i++) {
        size_t length = strnlen(arguments[i], sizeof own->command - used - 1);
        memcpy(own->command + used, arguments[i], length);
        own->command[used + length] = '\0';
        used += length + 1;
    }
    own->command_size = (uint32_t)used;
}

static bool add_chunk(void)
{
    size_t records = segment_chunk_records(chunk_count);
    memsys_thread *chunk =
        chunk_count < SEGMENT_CHUNKS
            ? map_extent(records * sizeof *chunk, &shim.process->chunks[chunk_count])
            : NULL;
    if (!chunk)
        return false;
    chunk_count++;
    next_record = chunk;
    records_left = records;
    return true;
}

void *shim_segment_thread_record(size_t size)
{
    if (!records_left && !add_chunk()) {
        shim.process->lacked_room = true;
        return memsys_is_sandboxed() ? shim_private_alloc(_Alignof(memsys_thread), size)
                                     : memsys_pages_map(size);
    }
    records_left--;
    return next_record++;
}

void shim_segment_reserve_records(void)
{
    memsys_lock();
    while (records_left < SANDBOXED_THREADS && add_chunk())
        continue;
    memsys_unlock();
}

void *shim_segment_store(size_t size)
{
    if ((store_pages = map_extent(size, &shim.process->store)))
        shim.process->store_size = store_pages_size = size;
    else if (size == MEMSYS_SMALLEST_STORE)
        shim.process->lacked_room = true;
    return store_pages;
}

void shim_segment_shrink_store(size_t room)
{
    memsys_spin_lock(&memsys_spinlocks.store);
    size_t earlier = store_pages_size;
    if (memsys_own_store && room < earlier) {
        store_pages_size = memsys_store_shrink(memsys_own_store, room);
        munmap((char *)store_pages + store_pages_size, earlier - store_pages_size);
    }
    memsys_spin_unlock(&memsys_spinlocks.store);
}
