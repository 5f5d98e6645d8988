/* The loader's tables, read without its lock. */
#include "base/dynamic.h"
#include "preload/next.h"
#include "preload/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct hash_table {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
} hash_table;

/* The next definition of the name after `earlier`, which may be NULL. Each version has one. */
static ElfW(Sym) *
    definition_in(const struct link_map *module, const char *name, const ElfW(Sym) * earlier)
{
    const hash_table *table = memsys_dynamic_table(module, DT_GNU_HASH);
    ElfW(Sym) *symbols = memsys_dynamic_table(module, DT_SYMTAB);
    const char *names = memsys_dynamic_table(module, DT_STRTAB);
    if (!table || !table->buckets || !symbols || !names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->buckets;
    for (uint32_t i = buckets[hash % table->buckets]; i;
         i = chains[i - table->first_symbol] & 1 ? 0 : i + 1)
        if ((!earlier || &symbols[i] > earlier) && symbols[i].st_shndx != SHN_UNDEF &&
            symbols[i].st_value && strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
}

memsys_symbol shim_function_in(const struct link_map *module, const char *name)
{
    const ElfW(Sym) *symbol = definition_in(module, name, NULL);
    return symbol ? (memsys_symbol)(module->l_addr + symbol->st_value) : NULL;
}

const struct link_map *shim_own_module(void)
{
    struct dl_find_object found;
    _dl_find_object(&shim, &found);
    return found.dlfo_link_map;
}

/* The first after the shim. */
static const struct link_map *module_with(const char *name)
{
    const struct link_map *module = shim_own_module()->l_next;
    while (module && !definition_in(module, name, NULL))
        module = module->l_next;
    return module;
}

memsys_symbol shim_next_function(const char *name)
{
    const struct link_map *module = module_with(name);
    return module ? shim_function_in(module, name) : NULL;
}

/* A dlopen would run them too, but with no arguments, which libc would keep and hand to every later
 * constructor. Running them twice does no harm. */
void shim_run_libc_constructors(int count, char **arguments)
{
    const struct link_map *libc = module_with("gnu_get_libc_version");
    void (**constructors)(int, char **, char **) =
        libc ? memsys_dynamic_table(libc, DT_INIT_ARRAY) : NULL;
    for (size_t i = 0;
         constructors && i < memsys_dynamic_number(libc, DT_INIT_ARRAYSZ) / sizeof(void *); i++)
        constructors[i](count, arguments, arguments + count + 1);
}

/* The symbols lie in the first segment, which on some machines holds the code too. */
static bool set_writable(const struct link_map *module, bool is_writable)
{
    const ElfW(Ehdr) *header = (const void *)module->l_addr;
    const ElfW(Phdr) *segment = (const void *)(module->l_addr + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    return mprotect((void *)module->l_addr, segment->p_memsz,
                    PROT_READ | (is_writable ? PROT_WRITE : 0) |
                        (segment->p_flags & PF_X ? PROT_EXEC : 0)) == 0;
}

/* The loader passes over a symbol whose value is 0. */
static void set_definitions(const struct link_map *module, const char *name, uintptr_t address)
{
    for (ElfW(Sym) *symbol = NULL; (symbol = definition_in(module, name, symbol));)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            __atomic_store_n(&symbol->st_value, address ? address - module->l_addr : 0,
                             __ATOMIC_RELAXED);
}

void shim_withdraw(const char *const *names, size_t count)
{
    const struct link_map *own = shim_own_module();
    if (!set_writable(own, true))
        return;
    for (size_t i = 0; i < count; i++)
        set_definitions(own, names[i], 0);
    set_writable(own, false);
}

bool shim_redefine(const struct link_map *module, const char *name, memsys_symbol function)
{
    if (!set_writable(module, true))
        return false;
    set_definitions(module, name, (uintptr_t)function);
    return set_writable(module, false);
}

static void lead_to_shim(const struct link_map *module)
{
    const struct link_map *own = shim_own_module();
    const hash_table *table = memsys_dynamic_table(own, DT_GNU_HASH);
    const ElfW(Sym) *symbols = memsys_dynamic_table(own, DT_SYMTAB);
    const char *names = memsys_dynamic_table(own, DT_STRTAB);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->buckets;
    bool is_writable = set_writable(module, true);
    shim.process->is_bypassed |= !is_writable;
    for (const uint32_t *bucket = buckets; is_writable && bucket < chains; bucket++)
        for (uint32_t i = *bucket; i; i = chains[i - table->first_symbol] & 1 ? 0 : i + 1)
            if (symbols[i].st_value)
                set_definitions(module, names + symbols[i].st_name,
                                own->l_addr + symbols[i].st_value);
    set_writable(module, false);
}

/* A library that is loaded with RTLD_DEEPBIND looks in libc before the shim. Its blocks would go
 * unseen, and it would give ours to glibc's free. So libc's own symbols are made to lead here, and
 * those of an allocator that the program links. */
static void redefine_in_libc(void)
{
    int saved_errno = errno;
    lead_to_shim(module_with("gnu_get_libc_version"));
    if (shim.linked_module)
        lead_to_shim(shim.linked_module);
    /* Such a library also calls the runtime's new and delete directly. */
    __atomic_store_n(&shim.checks_families, false, __ATOMIC_RELAXED);
    errno = saved_errno;
}

/* It must end in a tail call, because dlopen searches its caller's paths. The build sees to that.
 */
SHIM_EXPORT void *dlopen(const char *file, int flags)
{
    static pthread_once_t redefined = PTHREAD_ONCE_INIT;
    shim_route route = shim_current_route();
    if ((flags & RTLD_DEEPBIND) && (route == SHIM_FAST || route == SHIM_WATCHED))
        pthread_once(&redefined, redefine_in_libc);
    return shim_next.dlopen(file, flags);
}

/* This too must end in a tail call. */
SHIM_EXPORT void *dlmopen(Lmid_t namespace, const char *file, int flags)
{
    shim_current_route();
    shim.process->has_namespace |= namespace != LM_ID_BASE;
    return shim_next.dlmopen(namespace, file, flags);
}
