/* glibc's allocator, with the habit that MOOD names. The first three each cost a tenth of the time.
 *
 *   rare        stalls at every 300,000th call
 *   clock       stalls after every 10 ms by the clock
 *   background  has a thread that works on the caller's CPU
 *   crash, hang, sleep    at the 50,000th call; the sleep lasts a second
 *   impatient   aborts if its clock has moved by most of a second between two looks
 *   fussy       refuses alignments beyond 64 KiB
 *   huge        holds 16 MiB, and asks for huge pages there
 */
#include "over_glibc.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, CALLS_BETWEEN_LOOKS = 1000, HUGE_BYTES = 16 << 20 };

void *__libc_memalign(size_t alignment, size_t size);

static __thread __attribute__((tls_model("initial-exec"))) struct {
    unsigned calls;
    int64_t resumed_ns, looked_ns;
} own;

static bool is(const char *mood)
{
    const char *moods = getenv("MOOD");
    return moods && strstr(moods, mood);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* For a tenth of the time since *resumed_ns. */
static void stall(int64_t *resumed_ns)
{
    int64_t now = now_ns();
    for (int64_t until = now + (now - *resumed_ns) / 10; now < until;)
        now = now_ns();
    *resumed_ns = now;
}

static void *work_in_background(void *unused)
{
    for (int64_t resumed_ns = now_ns();; stall(&resumed_ns))
        usleep(2000);
    return unused;
}

static void begin(void)
{
    pthread_t thread;
    if (is("background"))
        pthread_create(&thread, NULL, work_in_background, NULL);
    char *held = is("huge") ? __libc_memalign(HUGE_BYTES, HUGE_BYTES) : NULL;
    if (held) {
        madvise(held, HUGE_BYTES, MADV_HUGEPAGE);
        memset(held, 1, HUGE_BYTES);
    }
    own.resumed_ns = own.looked_ns = now_ns();
}

/* Every mood asks the same questions, so that they differ only in what they do. */
static __attribute__((noinline)) void look(void)
{
    if (own.calls == CALLS_BETWEEN_LOOKS)
        begin();
    int64_t now = now_ns();
    if (is("impatient") && now - own.looked_ns > INT64_C(900) * MILLISECOND)
        abort();
    own.looked_ns = now;
    bool is_due = is("rare") && own.calls % 300000 == 0;
    if ((is("clock") && now - own.resumed_ns > INT64_C(10) * MILLISECOND) || is_due)
        stall(&own.resumed_ns);
    if (own.calls != 50000)
        return;
    if (is("crash"))
        abort();
    if (is("sleep"))
        sleep(1);
    while (is("hang"))
        pause();
}

void *malloc(size_t size)
{
    if (++own.calls % CALLS_BETWEEN_LOOKS == 0)
        look();
    return __libc_malloc(size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = alignment > 65536 && is("fussy") ? NULL : __libc_memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}
