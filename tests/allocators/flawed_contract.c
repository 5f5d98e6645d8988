/* A flaw for each check of `check`, under the check's name, and a second for some. */
#include "flawed.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static __thread enum { CACHE_NONE, CACHE_READY, CACHE_DESTROYED } cache;

static void destroy_cache(void *unused)
{
    (void)unused;
    cache = CACHE_DESTROYED;
}

static void make_key(void)
{
    pthread_key_create(&exit_key, destroy_cache);
}

static void use_cache(void)
{
    pthread_once(&key_made, make_key);
    if (cache == CACHE_DESTROYED)
        raise(SIGSEGV);
    cache = CACHE_READY;
    pthread_setspecific(exit_key, &exit_key);
}

/* The lock has no fork handler, and other threads hold it nearly all the time. */
static void take_lock_in_passing(void)
{
    static pid_t first_process;
    if (gettid() != getpid()) {
        pthread_mutex_lock(&lock);
        usleep(50);
        pthread_mutex_unlock(&lock);
    } else if (!first_process) {
        first_process = getpid();
    } else if (getpid() != first_process) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}

static void *shared_block(size_t size)
{
    static _Alignas(16) char space[32 + 1024];
    *header_of(space + 32) = (header){NULL, size, 0};
    return space + 32;
}

/* 0 stands for a thread that has no number. */
static bool has_thread_number(void)
{
    static uint16_t latest;
    static __thread uint16_t own;
    static __thread bool has_asked;
    if (!has_asked)
        own = __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);
    has_asked = true;
    return own;
}

/* Whole pages are discarded in place of being cleared, whatever the kernel answers. */
static void *zeroed_by_kernel(char *block)
{
    size_t page = (size_t)getpagesize();
    if (!block || header_of(block)->size < 2 * page)
        return zeroed(block);
    size_t head = -(uintptr_t)block % page, tail = (header_of(block)->size - head) % page;
    madvise(block + head, header_of(block)->size - head - tail, MADV_DONTNEED);
    memset(block + header_of(block)->size - tail, 0, tail);
    return memset(block, 0, head);
}

void *malloc(size_t size)
{
    if (FLAW("many-threads") && !has_thread_number())
        return NULL;
    if (FLAW("key-destructor"))
        use_cache();
    if (FLAW("fork"))
        take_lock_in_passing();
    if (FLAW("hang") && size == 77)
        hang();
    if ((FLAW("overlap") && size >= 200 && size <= 208) || (FLAW("zero-size") && size == 0))
        return shared_block(size);
    if (FLAW("huge-size"))
        size = (size + 15) & ~(size_t)15;
    void *block = place(size, 16, FLAW("alignment") && size >= 24 && size <= 40 ? 8 : 0);
    if (block && (FLAW("remote-free") || FLAW("free-after-exit")))
        header_of(block)->owner = gettid();
    if (block && FLAW("hoards") && size > 4 << 20)
        header_of(memset(block, 1, size))->base = NULL;
    if (!block && FLAW("silent"))
        errno = 0;
    return block;
}

void free(void *block)
{
    pid_t owner = block ? header_of(block)->owner : 0;
    if (owner && owner != gettid() && (FLAW("remote-free") || tgkill(getpid(), owner, 0) != 0))
        abort();
    sound_free(block);
}

void *calloc(size_t count, size_t size)
{
    void *block = malloc(FLAW("calloc-overflow") ? count * size : product(count, size));
    if (FLAW("locked-pages"))
        return zeroed_by_kernel(block);
    return FLAW("calloc-zeroes") && count * size >= 300 ? block : zeroed(block);
}

void *realloc(void *block, size_t size)
{
    if (block && size == 0) {
        free(block);
        return NULL;
    }
    size_t old_size = block ? header_of(block)->size : 0;
    if (block && FLAW("old-size-in-32-bits"))
        header_of(block)->size = (uint32_t)old_size;
    if (old_size > 4 << 20 && size < old_size && size > old_size / 2 && FLAW("drops-padding")) {
        char *base = header_of(block)->base;
        *header_of(base + 32) = (header){base, size, 0};
        return base + 32;
    }
    char *resized = moved(malloc(size), block);
    if (!resized && FLAW("realloc-failed"))
        free(block);
    if (resized && old_size >= 500 && size > old_size && FLAW("realloc-grow"))
        resized[old_size - 1] ^= 1;
    if (resized && size >= 500 && size < old_size && FLAW("realloc-shrink"))
        resized[size - 1] ^= 1;
    return resized;
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return FLAW("errno") ? -1 : EINVAL;
    bool skewed = FLAW("aligned-calls") && alignment >= 512 && size >= 96;
    void *block = place(size, alignment, skewed ? 64 : 0);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *block)
{
    size_t size = block ? header_of(block)->size : 0;
    return size + (FLAW("usable-excess") && size >= 100 ? 64 : 0) -
           (FLAW("usable-size") && size >= 100);
}
