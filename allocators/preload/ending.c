/* The end of a process: which of its blocks are libc's and libstdc++'s own.
 *
 * Both libraries have a call that frees what they keep. It would break threads that still run, and
 * handlers that come after ours. So a copy of the process makes the calls, in which a free only
 * notes the block's address. The program sees nothing of the copy, not even a SIGCHLD.
 */
#include "memsys/core/path.h"
#include "preload/address_set.h"
#include "preload/misuse.h"
#include "preload/next.h"
#include "preload/record.h"
#include "preload/shim.h"
#include "profile/scan/scan.h"

#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The copy would wait for ever for a lock that another thread held when it was made. */
enum { PATIENCE_SECONDS = 2 };

extern FILE *_IO_list_all;
extern void __libc_freeres(void);

/* A sandboxed program runs on long after its blocks were noted, and most frees must not search. */
static bool may_be_kept[1 << 16], has_hints;

static bool *hint_for(const void *block)
{
    return &may_be_kept[(uintptr_t)block / 16 % sizeof may_be_kept];
}

void shim_kept_add(void *block)
{
    segment_process *own = shim.process;
    uint32_t count = own->kept_count;
    if (count == SEGMENT_MAX_KEPT)
        return;
    own->kept[count] = (segment_kept){
        (uintptr_t)block, shim.settings.peak ? memsys_usable_size(shim.backend, block) : 0};
    __atomic_store_n(&own->kept_count, count + 1, __ATOMIC_RELEASE);
}

void shim_kept_remove(const void *block)
{
    segment_process *own = shim.process;
    if (__atomic_load_n(&has_hints, __ATOMIC_ACQUIRE) && !*hint_for(block))
        return;
    uint32_t count = __atomic_load_n(&own->kept_count, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < count; i++)
        if (__atomic_load_n(&own->kept[i].address, __ATOMIC_RELAXED) == (uintptr_t)block)
            __atomic_store_n(&own->kept[i].address, 0, __ATOMIC_RELAXED);
}

static __attribute__((noreturn)) void leave(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}

/* libc flushes its streams first, and nothing may be written twice or a file's offset moved. */
static void cut_off_from_files(void)
{
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain) {
        __fpurge(stream);
        syscall(SYS_close, stream->_fileno);
    }
    close_range(0, UINT_MAX, 0);
}

static __attribute__((noreturn)) void probe(void)
{
    shim_set_route(SHIM_PROBING);
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    alarm(PATIENCE_SECONDS);
    cut_off_from_files();

    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        memsys_symbol free_libstdcxx = shim_function_in(module, "_ZN9__gnu_cxx9__freeresEv");
        if (free_libstdcxx)
            free_libstdcxx();
    }
    __libc_freeres();
    shim.process->found_kept = true;
    leave(0);
}

/* With no flags it is a fork without fork handlers or a signal at its end. */
static void probe_in_copy(void *nothing)
{
    (void)nothing;
    long copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (copy == 0)
        probe();
    if (copy > 0)
        syscall(SYS_wait4, copy, NULL, __WALL, NULL);
}

static void find_kept(void)
{
    /* A block that is noted and then freed after all must not be taken off twice. */
    __atomic_store_n(&has_hints, false, __ATOMIC_RELEASE);
    shim.process->kept_count = 0;
    shim_set_route(SHIM_WATCHED);
    shim_call_on_own_stack(probe_in_copy, NULL);
}

void shim_ending_anticipate(void)
{
    segment_process *own = shim.process;
    if (!shim.settings.finds_kept || memsys_live_blocks() == 0)
        return;
    find_kept();
    own->found_kept = false;
    for (uint32_t i = 0; i < own->kept_count; i++)
        *hint_for((void *)own->kept[i].address) = true;
    __atomic_store_n(&has_hints, true, __ATOMIC_RELEASE);
}

/* Of what libc came to keep inside a sandbox, only this can be found without a copy. */
static void keep_stream_buffers(void)
{
    enum { USER_BUFFER = 1 };
    shim_set_route(SHIM_WATCHED);
    __atomic_store_n(&has_hints, false, __ATOMIC_RELEASE);
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain) {
        char *buffer = stream->_IO_buf_base;
        if (!buffer || (stream->_flags & USER_BUFFER) || shim_is_private(buffer) ||
            (shim.is_forked && !address_set_has(&shim_owned, buffer)))
            continue;
        shim_kept_remove(buffer);
        shim_kept_add(buffer);
    }
}

static void look_back(const void *edge)
{
    if (shim.backend) {
        shim_last_look();
        shim_embedded_end();
    }
    shim_misuse_check_last();
    if (shim.backend && shim.settings.scans)
        shim_lost_scan(edge);
    if (!shim.backend || !shim.settings.finds_kept)
        return;
    if (memsys_live_blocks() == 0)
        shim.process->found_kept = true;
    else if (memsys_is_sandboxed())
        keep_stream_buffers();
    else
        find_kept();
}

/* A child of vfork shares our memory, and the slot is not its own. */
void shim_end(const void *edge)
{
    pid_t pid = shim_getpid();
    if (pid != shim.pid && shim.header)
        segment_note_ending(shim.header, pid, 0, SEGMENT_BY_ITSELF);
    if (pid != shim.pid || __atomic_exchange_n(&shim.process->has_exited, 1, __ATOMIC_RELAXED))
        return;
    int64_t begun = record_begin_charge();
    record_all_touched();
    look_back(edge);
    record_end_charge(begun);
}

static void end_at_exit(int status, void *nothing)
{
    (void)status;
    (void)nothing;
    shim_end(__builtin_dwarf_cfa());
}

static void end_at_quick_exit(void)
{
    shim_end(__builtin_dwarf_cfa());
}

/* Handlers run last first, and the one that runs all destructors is registered after this. */
void shim_ending_prepare(void)
{
    on_exit(end_at_exit, NULL);
    at_quick_exit(end_at_quick_exit);
}

SHIM_EXPORT void _exit(int status)
{
    shim_end(__builtin_dwarf_cfa());
    leave(status);
}

SHIM_EXPORT void _Exit(int status)
{
    shim_end(__builtin_dwarf_cfa());
    leave(status);
}

/* libc ends the parent by a call that cannot be intercepted. It returns only if the fork fails. */
SHIM_EXPORT int daemon(int keeps_folder, int keeps_streams)
{
    shim_current_route();
    pid_t parent = shim.pid;
    shim_end(__builtin_dwarf_cfa());
    int result = shim_next.daemon(keeps_folder, keeps_streams);
    if (shim_getpid() == parent) {
        shim.process->scan = MEMSYS_SCAN_NOT_MADE;
        memsys_own_guide.exiting = memsys_own_guide.is_ending = 0;
        shim.process->has_exited = shim.process->found_kept = false;
        shim_misuse_go_on();
    }
    return result;
}
