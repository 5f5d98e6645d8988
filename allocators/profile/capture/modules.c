/* Modules are noted while they are loaded, so a stack keeps its meaning after a dlclose or the end
 * of the process. Nothing here allocates. */
#include "profile/capture/latch.h"
#include "profile/capture/stacks.h"

#include <elf.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Under the modules latch. */
static const memsys_store *store_seen;
static unsigned long long loads_seen;
static char path[PATH_MAX];

typedef struct walk {
    memsys_store *store;
    bool began;
} walk;

static void read_build_id(const struct dl_phdr_info *info, const Elf64_Phdr *segment,
                          memsys_stored_module *module)
{
    const char *notes = (const char *)(info->dlpi_addr + segment->p_vaddr);
    size_t round = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + round) & ~round;
        if (content + note->n_descsz > segment->p_memsz)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note->n_descsz <= MEMSYS_MAX_BUILD_ID) {
            module->build_id_size = note->n_descsz;
            memcpy(module->build_id, notes + content, note->n_descsz);
        }
        at = (content + note->n_descsz + round) & ~round;
    }
}

static memsys_stored_module describe(const struct dl_phdr_info *info)
{
    memsys_stored_module module = {.bias = info->dlpi_addr};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            read_build_id(info, segment, &module);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (!module.end) {
            module.start = module.bias + segment->p_vaddr;
            module.file_offset = segment->p_offset;
        }
        module.end = module.bias + segment->p_vaddr + segment->p_memsz;
    }
    return module;
}

/* The loader calls the program "", and keeps a relative path as it was given. */
static void find_path(const char *name)
{
    size_t length = 0;
    if (!name[0]) {
        ssize_t got = readlink("/proc/self/exe", path, sizeof path - 1);
        const char *started_as = (const char *)getauxval(AT_EXECFN);
        if (got > 0)
            length = (size_t)got;
        else if (started_as)
            name = started_as;
    }
    if (name[0] != '/' && strchr(name, '/') && getcwd(path, sizeof path - 1)) {
        length = strlen(path);
        path[length++] = '/';
    }
    size_t rest = strnlen(name, sizeof path - 1 - length);
    memcpy(path + length, name, rest);
    path[length + rest] = '\0';
}

/* Only the latest module at an address counts. A build ID outlasts a change of folder. */
static bool is_known(memsys_store *store, const memsys_stored_module *module)
{
    for (uint32_t i = store->module_count; i-- > 0;) {
        const memsys_stored_module *known = memsys_store_at(store, store->modules[i]);
        if (known->start < module->end && module->start < known->end)
            return memcmp(known, module, offsetof(memsys_stored_module, path_size)) == 0 &&
                   (module->build_id_size || strcmp(known->path, path) == 0);
    }
    return false;
}

static void note_module(memsys_store *store, const struct dl_phdr_info *info)
{
    memsys_stored_module module = describe(info);
    find_path(info->dlpi_name);
    if (!module.end || store->module_count == MEMSYS_MAX_MODULES || is_known(store, &module))
        return;
    module.path_size = (uint32_t)strlen(path) + 1;
    memsys_store_ref ref = memsys_store_take(store, sizeof module + module.path_size);
    if (!ref)
        return;
    memsys_stored_module *stored = memsys_store_at(store, ref);
    *stored = module;
    memcpy(stored->path, path, module.path_size);
    store->modules[store->module_count] = ref;
    __atomic_store_n(&store->module_count, store->module_count + 1, __ATOMIC_RELEASE);
}

/* The loader's lock is held for the whole walk, and the latch is taken inside it, because a thread
 * that holds the loader's lock may allocate. */
static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    walk *state = argument;
    memsys_latch_take(&memsys_latches.modules);
    bool nothing_new = !state->began && store_seen == state->store && loads_seen == info->dlpi_adds;
    state->began = true;
    store_seen = state->store;
    loads_seen = info->dlpi_adds;
    if (!nothing_new)
        note_module(state->store, info);
    memsys_latch_drop(&memsys_latches.modules);
    return nothing_new;
}

uint32_t memsys_modules_refresh(memsys_store *store)
{
    dl_iterate_phdr(visit, &(walk){.store = store});
    return __atomic_load_n(&store->module_count, __ATOMIC_ACQUIRE);
}
