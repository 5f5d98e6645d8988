/* Flaws for `stress`. Every 100,000th call arms one, and the next call that it suits sets it off.
 */
#include "flawed.h"

#include <signal.h>

enum { CALLS_PER_FAULT = 100000 };

static uint64_t calls;
static bool armed;

/* Every entry point asks exactly once. */
static bool strikes(bool suits)
{
    if (__atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) % CALLS_PER_FAULT == 0)
        __atomic_store_n(&armed, true, __ATOMIC_RELAXED);
    return suits && __atomic_load_n(&armed, __ATOMIC_RELAXED) &&
           __atomic_exchange_n(&armed, false, __ATOMIC_RELAXED);
}

/* The thread's latest block, unless it has freed or resized anything since. The flaws that use
 * it are for one thread. */
static __thread char *latest;

void *malloc(size_t size)
{
    if (FLAW("refusal") && size > 1000)
        return NULL;
    /* A large victim, since damage to one of memsys's own small headers would be a crash. */
    bool has_victim = (FLAW("overlap") || FLAW("stray-write")) && latest &&
                      header_of(latest)->size > 4096 && size <= header_of(latest)->size;
    if (strikes(has_victim || FLAW("crash") || FLAW("hang"))) {
        if (FLAW("crash"))
            raise(SIGBUS);
        if (FLAW("hang"))
            hang();
        if (has_victim && FLAW("overlap")) {
            header_of(latest)->base = NULL;
            return latest;
        }
        if (has_victim)
            latest[100] ^= 4;
    }
    return latest = sound_malloc(size);
}

void free(void *block)
{
    strikes(false);
    latest = NULL;
    if (!FLAW("hoarding"))
        sound_free(block);
}

void *calloc(size_t count, size_t size)
{
    char *block = zeroed(sound_malloc(product(count, size)));
    if (strikes(FLAW("dirty-calloc") && block && count * size > 4096))
        block[count * size - 1] = 1;
    return block;
}

void *realloc(void *block, size_t size)
{
    latest = NULL;
    bool struck = strikes(FLAW("lossy-realloc") && block && header_of(block)->size > 8 && size > 8);
    char *resized = moved(sound_malloc(size), block);
    if (struck && resized)
        resized[7] ^= 1;
    return resized;
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    *result = place(size, alignment < 16 ? 16 : alignment,
                    strikes(FLAW("misalignment") && alignment >= 2048) ? 16 : 0);
    return *result ? 0 : ENOMEM;
}
