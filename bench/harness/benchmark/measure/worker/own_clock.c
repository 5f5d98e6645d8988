#include "benchmark/measure/worker/own_clock.h"

#include "backends/backend.h"
#include "base/quantity.h"
#include "process/process.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Lanes read these only while they do not change. An allocator's own thread may see the clock step
 * back at a change, and one that is so busy ends the taking of turns. */
static _Atomic int64_t hidden_ns, stopped_at_ns;

void own_clock_stop(void)
{
    stopped_at_ns = process_now_ns();
}

void own_clock_resume(void)
{
    hidden_ns += process_now_ns() - stopped_at_ns;
    stopped_at_ns = 0;
}

static int own_clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = clock_gettime(clock, time);
    if (result != 0 || clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID ||
        clock == CLOCK_THREAD_CPUTIME_ID)
        return result;
    int64_t stopped = stopped_at_ns;
    int64_t now = time->tv_sec * SECOND + time->tv_nsec - hidden_ns -
                  (stopped ? process_now_ns() - stopped : 0);
    /* A coarse clock lags by up to a tick, so less an exact time it could run backwards. */
    if (clock == CLOCK_MONOTONIC_COARSE) {
        static _Atomic int64_t latest;
        if (now > latest)
            latest = now;
        now = latest;
    }
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

static int own_gettimeofday(struct timeval *time, void *zone)
{
    (void)zone;
    struct timespec now;
    own_clock_gettime(CLOCK_REALTIME, &now);
    TIMESPEC_TO_TIMEVAL(time, &now);
    return 0;
}

static uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

/* Interposing would not do: the library is loaded with RTLD_DEEPBIND, and finds libc's first. */
// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers
static void redirect(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) table_size)
{
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)dynamic_entry(module, DT_SYMTAB);
    const char *names = (const char *)dynamic_entry(module, DT_STRTAB);
    const ElfW(Rela) *relocations = (const ElfW(Rela) *)dynamic_entry(module, table);
    size_t count = dynamic_entry(module, table_size) / sizeof *relocations;
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; symbols && names && relocations && i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        memsys_symbol own = text_equal(name, "clock_gettime")  ? (memsys_symbol)own_clock_gettime
                            : text_equal(name, "gettimeofday") ? (memsys_symbol)own_gettimeofday
                                                               : NULL;
        uintptr_t slot = module->l_addr + relocations[i].r_offset;
        if (own && mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE) == 0)
            *(memsys_symbol *)slot = own;
    }
}
// NOLINTEND(performance-no-int-to-ptr)

void own_clock_give(const memsys_backend *backend)
{
    struct link_map *module = NULL;
    if (backend != memsys_backend_system())
        dlinfo(backend->library, RTLD_DI_LINKMAP, &module);
    for (; module; module = module->l_next) {
        redirect(module, DT_JMPREL, DT_PLTRELSZ);
        redirect(module, DT_RELA, DT_RELASZ);
    }
}
