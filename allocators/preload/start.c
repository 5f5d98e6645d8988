/* How a process comes under the shim: at its start, or by a fork.
 *
 * The shim is linked to run its constructor before all others, even libc's. So it loads the backend
 * while no lock is held and there is one thread. Only one library can have that place: if another
 * takes it, the shim starts at the first call. */
#include "memsys/profile.h"
#include "preload/linked.h"
#include "preload/misuse.h"
#include "preload/next.h"
#include "preload/owners.h"
#include "preload/record.h"
#include "preload/shim.h"
#include "profile/capture/samples.h"
#include "profile/capture/tracker.h"
#include "profile/scan/scan.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

extern void *__libc_stack_end;

struct shim_dispatch shim_dispatch;
struct shim_state shim;
struct shim_next shim_next;

static bool is_first;                      /* nothing of the program has run yet */
static void *(*touch_libstdcxx_tls)(void); /* if only the backend needs that library */

/* The kernel left the argument count, the arguments and the environment here. */
static void set_up_libc_early(void)
{
    shim_run_libc_constructors((int)*(long *)__libc_stack_end, (char **)__libc_stack_end + 1);
}

static void find_next_functions(void)
{
#define X(name) shim_next.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);
    SHIM_NEXT_FUNCTIONS(X)
#undef X
}

static bool same_file(const void *one, const void *other)
{
    struct dl_find_object first, second;
    return _dl_find_object((void *)one, &first) == 0 &&
           _dl_find_object((void *)other, &second) == 0 &&
           first.dlfo_link_map == second.dlfo_link_map;
}

/* The file other than glibc and the shim that defines malloc, or NULL. Unless it is known, such a
 * library keeps its own new, strdup and so on, whose blocks our free must never be given. */
static const char *own_allocator(void)
{
    Dl_info info;
    void *found = NULL;
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    /* A program that is not position-independent has an undefined symbol with an address. */
    if (!same_file(first, &shim) && dladdr1(first, &info, &found, RTLD_DL_SYMENT) && found &&
        ((const ElfW(Sym) *)found)->st_shndx != SHN_UNDEF)
        return info.dli_fname;
    if (!same_file((void *)shim_next.malloc, dlsym(RTLD_NEXT, "gnu_get_libc_version")) &&
        dladdr((void *)shim_next.malloc, &info))
        return info.dli_fname;
    return NULL;
}

static void note_backend_pages(const void *pages, size_t size)
{
    shim_owners_set(pages, size, MEMSYS_REGION_ALLOCATOR, 0);
}

/* A program that defines malloc never calls the shim's, but what it maps can still be watched. */
static bool watches_built_in(void)
{
    const segment_settings *settings = &shim.settings;
    if (settings->scans || settings->debugs || settings->recording || !settings->sums_samples ||
        !shim_function_in(_r_debug.r_map, "malloc"))
        return false;
    strcpy(shim.process->own_allocator.unseen_call, "malloc");
    return true;
}

static bool open_backend(const char *linked)
{
    if (memsys_backend_open(linked ? linked : shim.settings.backend, &shim.backend) != MEMSYS_OK)
        return false;
    return !linked || (shim.backend = shim_linked_open(shim.backend));
}

static bool start_library(const char *linked)
{
    const segment_settings *settings = &shim.settings;
    memsys_host = (memsys_host_settings){.ignores_environment = true,
                                         .never_swaps = true,
                                         .map_thread_record = shim_segment_thread_record,
                                         .map_store = shim_segment_store,
                                         .shares_store = true,
                                         .keeps_extents = settings->leaks,
                                         .starts_first = is_first,
                                         .call_with_room = shim_call_on_own_stack,
                                         .note_backend_pages = note_backend_pages};
    /* Loaded as the backend's dependency, libstdc++ would bind to the backend's new and delete,
     * and a plug-in that uses it later would go round the shim. */
    bool is_programs = is_first && shim_next_function("_ZN9__gnu_cxx9__freeresEv");
    bool needs_libstdcxx = linked ? is_programs : settings->needs_libstdcxx;
    void *libstdcxx = needs_libstdcxx ? dlopen("libstdc++.so.6", RTLD_NOW | RTLD_LOCAL) : NULL;
    if (libstdcxx && is_programs)
        shim.early_pool = shim_private_largest();
    else if (libstdcxx)
        touch_libstdcxx_tls = (void *(*)(void))dlsym(libstdcxx, "__cxa_get_globals");
    else if (needs_libstdcxx)
        dlerror();
    if (settings->leaks)
        shim_lost_prepare();
    memsys_allocator_pages_follow_backends = shim_takes_stacks();
    if (!open_backend(linked))
        return false;
    if (settings->scans || settings->debugs)
        shim.backend = shim_heap_open(shim.backend);
    else if (settings->leaks)
        shim.backend = shim_pages_open(shim.backend);
    if (memsys_set_backend(shim.backend) != MEMSYS_OK)
        return false;
    /* tbbmalloc sets itself up in its first call, and uses malloc for it. */
    void *first = memsys_backend_alloc(shim.backend, 1);
    if (first)
        memsys_backend_free(shim.backend, first);
    shim.is_prefixed = !shim.backend->plain.usable_size || settings->debugs;
    if (settings->debugs && !shim_misuse_start_debugging())
        return false;
    if (settings->stats)
        memsys_stats_enable();
    memsys_samples_are_totalled = !settings->leaks;
    if (settings->sums_samples)
        memsys_samples_set_limit(0);
    memsys_thread_leave(memsys_thread_enter());
    return (!settings->leaks || memsys_tracker_start() == MEMSYS_OK) &&
           (!settings->sample_bytes ||
            memsys_profile_start_bytes(settings->sample_bytes) == MEMSYS_OK) &&
           (settings->sample_rate == 0 || memsys_profile_start(settings->sample_rate) == MEMSYS_OK);
}

static bool needs_more_than_tracking(void)
{
    const segment_settings *settings = &shim.settings;
    return settings->peak || settings->sample_bytes || settings->sample_rate != 0 ||
           settings->recording || shim.is_forked || shim.is_prefixed;
}

static bool needs_only_owning(void)
{
    const segment_settings *settings = &shim.settings;
    return shim.is_forked && !settings->leaks && !settings->peak && !settings->recording &&
           !shim.is_prefixed;
}

static shim_route begin_counting(void)
{
    const segment_settings *settings = &shim.settings;
    shim.process->first_serial = memsys_own_thread()->serial;
    shim.process->guide = (uintptr_t)&memsys_own_guide;
    shim.process->quarantine = shim_heap_rings();
    shim.process->standing = SEGMENT_COUNTED;
    return settings->leaks || needs_more_than_tracking() ? SHIM_WATCHED : SHIM_FAST;
}

static shim_route step_aside(segment_standing standing, const char *detail)
{
    snprintf(shim.process->detail, sizeof shim.process->detail, "%s", detail);
    shim.process->standing = standing;
    shim.backend = NULL;
    shim_tracing_release(shim.pid); /* a sanitizer traces its own threads, by inline calls */
    return SHIM_ASIDE;
}

static void notice_fork(void)
{
    if (shim.pid != shim_getpid()) /* for a kernel that does not wipe the dispatch page */
        shim_set_route(SHIM_UNDECIDED);
    shim_current_route();
}

static __attribute__((noinline)) shim_route start(void)
{
    if ((is_first = !environ))
        set_up_libc_early();
    find_next_functions();
    shim_fibers_prepare();
    shim_launch_prepare();
    shim_shell_prepare();
    bool is_attached = shim_segment_attach();
    const char *linked = is_attached && is_first ? shim_linked_prepare() : NULL;
    bool can_check_families = shim_operators_prepare(shim.settings.leaks);
    if (!is_attached)
        return SHIM_ASIDE;
    shim.pid = shim_getpid();
    shim_segment_join();
    shim_segment_describe(1, &program_invocation_name);
    const char *file = own_allocator();
    if (file && !(linked && strcmp(file, linked) == 0) && !watches_built_in())
        return step_aside(SEGMENT_OWN_ALLOCATOR, file);
    madvise(&shim_dispatch, sizeof shim_dispatch, MADV_WIPEONFORK);
    pthread_atfork(NULL, NULL, notice_fork); /* before the library's, which writes to records */
    if (!start_library(linked))
        return step_aside(SEGMENT_FAILED, memsys_last_error());
    if (shim.settings.recording) {
        void *region = shim_segment_recording();
        if (!region)
            return step_aside(SEGMENT_FAILED,
                              "it has no room to record; raise the limit (ulimit -v)");
        record_attach(region);
    }
    shim_linked_find_unseen();
    shim.checks_families = can_check_families && !*shim.process->own_allocator.unseen_call;
    shim_sandbox_inherit();
    shim_sigpipe_arm(shim.settings.scans && !memsys_is_sandboxed());
    return begin_counting();
}

static shim_route start_in_child(void)
{
    if (!shim.backend)
        return SHIM_ASIDE;
    shim.is_forked = !memsys_is_sandboxed();
    shim_lost_inherit();
    memsys_recorder_notice_fork();
    shim_segment_join();
    if (shim.is_forked)
        shim_owned_reset();
    else /* it has no slot, so nobody would read what it counts */
        memset(&shim.settings, 0, sizeof shim.settings);
    memsys_tracker_restart();
    shim_misuse_restart();
    shim_embedded_inherit();
    if (shim.pid == 1)
        shim_sigpipe_arm(false);
    memsys_threads_restart();
    return begin_counting();
}

static void notice_in_child(void *route)
{
    *(shim_route *)route = start_in_child();
}

shim_route shim_current_route(void)
{
    shim_route route = __atomic_load_n(&shim_dispatch.route, __ATOMIC_ACQUIRE);
    if (route != SHIM_UNDECIDED)
        return route;
    int saved_errno = errno;
    bool is_child = shim.pid != 0;
    shim.pid = shim_getpid();
    shim_set_route(SHIM_STARTING);
    if (is_child)
        shim_call_on_own_stack(notice_in_child, &route);
    else
        route = start();
    shim_set_route(route);
    if (route == SHIM_WATCHED && shim.settings.leaks && !needs_more_than_tracking())
        __atomic_store_n(&shim_dispatch.tracked_span, -(uintptr_t)SHIM_PRIVATE_SIZE,
                         __ATOMIC_RELAXED);
    if (route == SHIM_WATCHED && needs_only_owning())
        __atomic_store_n(&shim_dispatch.owned_span, -(uintptr_t)SHIM_PRIVATE_SIZE,
                         __ATOMIC_RELAXED);
    errno = saved_errno;
    return route;
}

/* The backend's fork handlers must be the first, so that its locks are free while any other handler
 * runs: with glibc's malloc, handlers may allocate. */
SHIM_EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                                  void *owner)
{
    shim_current_route();
    return shim_next.__register_atfork(prepare, parent, child, owner);
}

/* glibc passes a constructor the arguments of main. */
__attribute__((constructor)) static void construct(int count, char **arguments)
{
    shim_current_route();
    shim_segment_describe(count, arguments);
    if (shim.early_pool && shim.backend)
        shim.pool_stand_in = shim_alloc(shim_private_size(shim.early_pool), 0, false);
    shim_ending_prepare();
}

/* From gcc 13 on, libstdc++'s destructor uses thread-local storage, which the loader then
 * allocates. This runs before it, and makes that block the shim's. */
__attribute__((destructor)) static void destruct(void)
{
    if (!touch_libstdcxx_tls || shim_current_route() == SHIM_ASIDE)
        return;
    shim_set_route(SHIM_WATCHED);
    int64_t untracked = shim.process->untracked_blocks;
    memsys_recorder_set_inside(true);
    touch_libstdcxx_tls();
    memsys_recorder_set_inside(false);
    shim.process->untracked_blocks = untracked;
}
