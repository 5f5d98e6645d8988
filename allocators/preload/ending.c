/* The end of a process: which of its blocks are libc's and libstdc++'s own.
 *
 * Both libraries have a call that frees what they keep. It would break threads that still run, and
 * handlers that come after ours. So a copy of the process makes the calls, in which a free only
 * notes the block's address. The program sees nothing of the copy, not even a SIGCHLD.
 */
#include "memsys/core/path.h"
#include "preload/shim.h"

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

void shim_kept_add(void *block)
{
    area_process *own = shim.process;
    uint32_t count = own->kept_count;
    if (count == AREA_MAX_KEPT)
        return;
    own->kept[count] = (area_kept){
        (uintptr_t)block, shim.settings.peak ? memsys_usable_size(shim.backend, block) : 0};
    __atomic_store_n(&own->kept_count, count + 1, __ATOMIC_RELEASE);
}

void shim_kept_remove(const void *block)
{
    area_process *own = shim.process;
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

static const void *table_in(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        ElfW(Addr) address = entry->d_un.d_ptr;
        if (entry->d_tag == tag) /* the loader relocates only a section that it can write */
            return (const void *)(address < module->l_addr ? address + module->l_addr : address);
    }
    return NULL;
}

/* Looks in the module's GNU hash table. dlsym would need a lock, and for a plug-in's libraries a
 * dlopen, which after the destructors runs the constructors again. */
static memsys_symbol function_in(const struct link_map *module, const char *name)
{
    const struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
        ElfW(Addr) filter[];
    } *table = table_in(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = table_in(module, DT_SYMTAB);
    const char *names = table_in(module, DT_STRTAB);
    if (!table || !table->buckets || !symbols || !names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->buckets;
    for (uint32_t i = buckets[hash % table->buckets]; i;
         i = chains[i - table->first_symbol] & 1 ? 0 : i + 1)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return (memsys_symbol)(module->l_addr + symbols[i].st_value);
    return NULL;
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
        memsys_symbol free_libstdcxx = function_in(module, "_ZN9__gnu_cxx9__freeresEv");
        if (free_libstdcxx)
            free_libstdcxx();
    }
    __libc_freeres();
    shim.process->found_kept = true;
    leave(0);
}

static void find_kept(void)
{
    /* A block that is noted and then freed after all must not be taken off twice. */
    shim_set_route(SHIM_WATCHED);
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    /* With no flags it is a fork without fork handlers or a signal at its end. */
    long copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (copy == 0)
        probe();
    if (copy > 0)
        syscall(SYS_wait4, copy, NULL, __WALL, NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

/* A child of vfork shares our memory and is not the one that ends here. */
static void end(void)
{
    if (shim.pid != getpid() || __atomic_exchange_n(&shim.process->has_exited, 1, __ATOMIC_RELAXED))
        return;
    if (!shim.backend || !shim.settings.finds_kept)
        return;
    if (memsys_live_blocks() == 0)
        shim.process->found_kept = true;
    else
        find_kept();
}

static void end_at_exit(int status, void *nothing)
{
    (void)status;
    (void)nothing;
    end();
}

/* Handlers run last first, and the one that runs all destructors is registered after this. */
void shim_ending_prepare(void)
{
    on_exit(end_at_exit, NULL);
    at_quick_exit(end);
}

SHIM_EXPORT void _exit(int status)
{
    end();
    leave(status);
}

SHIM_EXPORT void _Exit(int status)
{
    end();
    leave(status);
}
