#include "profile/capture/modules.h"

#include "base/host.h"
#include "profile/capture/spinlock.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096 };

static struct dl_find_object program, own;
static char program_path[PATH_MAX];
static size_t lasting_count; /* from the head of the loader's list */

/* Under the modules spinlock. */
static char path[PATH_MAX];
static memsys_stored_module draft;

/* The loader keeps a relative path as it was given. */
static void make_absolute(char result[PATH_MAX], const char *name)
{
    size_t length = 0;
    if (name[0] != '/' && strchr(name, '/') && !memsys_is_sandboxed() &&
        getcwd(result, PATH_MAX - 1)) {
        length = strlen(result);
        result[length++] = '/';
    }
    size_t rest = strnlen(name, PATH_MAX - 1 - length);
    memcpy(result + length, name, rest);
    result[length + rest] = '\0';
}

void memsys_modules_prepare(void)
{
    _dl_find_object((void *)getauxval(AT_ENTRY), &program);
    _dl_find_object((void *)memsys_modules_prepare, &own);
    /* With no interpreter, the kernel may have started the loader, and the loader the program. */
    uintptr_t loader = getauxval(AT_BASE);
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if ((!loader || readlink("/proc/self/exe", program_path, sizeof program_path - 1) <= 0) &&
        started_as && !realpath(started_as, program_path))
        make_absolute(program_path, started_as);

    /* What dlopen adds comes after the loader itself, and so do some of the first libraries. */
    for (const struct link_map *map = program.dlfo_link_map; map; map = map->l_next) {
        lasting_count++;
        if (!memsys_host.starts_first && (!loader || map->l_addr == loader))
            break;
    }
}

static bool lasts(const struct link_map *wanted)
{
    const struct link_map *map = program.dlfo_link_map;
    for (size_t i = 1; map && i < lasting_count && map != wanted; i++)
        map = map->l_next;
    return map == wanted || wanted == own.dlfo_link_map;
}

static void read_build_id(const Elf64_Phdr *segment)
{
    const char *notes = (const char *)(draft.bias + segment->p_vaddr);
    size_t round = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + round) & ~round;
        if (content + note->n_descsz > segment->p_memsz)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note->n_descsz <= MEMSYS_MAX_BUILD_ID) {
            draft.build_id_size = note->n_descsz;
            draft.build_id_address = (uintptr_t)(notes + content);
            memcpy(draft.build_id, notes + content, note->n_descsz);
        }
        at = (content + note->n_descsz + round) & ~round;
    }
}

static void read_segments(const Elf64_Phdr *segments, size_t count)
{
    bool is_first = true;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_NOTE)
            read_build_id(segment);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (is_first) {
            draft.start = draft.bias + segment->p_vaddr;
            draft.file_offset = segment->p_offset;
        }
        is_first = false;
        draft.end = draft.bias + segment->p_vaddr + segment->p_memsz;
    }
}

static void describe(const struct dl_find_object *found)
{
    const struct link_map *map = found->dlfo_link_map;
    draft = (memsys_stored_module){.start = (uintptr_t)found->dlfo_map_start,
                                   .end = (uintptr_t)found->dlfo_map_end,
                                   .bias = map->l_addr,
                                   .unwind_table = (uintptr_t)found->dlfo_eh_frame,
                                   .lasts = lasts(map)};
    /* Where the kernel left gaps in a module, what was found is one of its segments. */
    const Elf64_Ehdr *header = draft.lasts && map->l_addr && (uintptr_t)map->l_addr < draft.start
                                   ? (const void *)map->l_addr
                                   : found->dlfo_map_start;
    bool is_program = map == program.dlfo_link_map;
    if (is_program)
        read_segments((const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
             header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) <= SMALLEST_PAGE)
        read_segments((const Elf64_Phdr *)((const char *)header + header->e_phoff),
                      header->e_phnum);
    make_absolute(path, is_program ? program_path : map->l_name);
    draft.path_size = (uint32_t)strlen(path) + 1;
}

/* Two plug-ins can have the same address and layout. The first page of any module can be read. */
static bool is_same(const memsys_stored_module *known, const struct dl_find_object *found)
{
    return known->bias == found->dlfo_link_map->l_addr &&
           known->unwind_table == (uintptr_t)found->dlfo_eh_frame &&
           strcmp(known->path + known->path_size, found->dlfo_link_map->l_name) == 0 &&
           (known->build_id_address - (uintptr_t)found->dlfo_map_start >
                SMALLEST_PAGE - MEMSYS_MAX_BUILD_ID ||
            memcmp((const void *)known->build_id_address, known->build_id, known->build_id_size) ==
                0);
}

static unsigned find(memsys_store *store, const struct dl_find_object *found)
{
    unsigned number = __atomic_load_n(&store->module_count, __ATOMIC_ACQUIRE);
    while (number && !is_same(memsys_store_at(store, store->modules[number - 1]), found))
        number--;
    return number;
}

static unsigned note(memsys_store *store, const struct dl_find_object *found)
{
    if (store->module_count == MEMSYS_MAX_MODULES)
        return 0;
    describe(found);
    const char *name = found->dlfo_link_map->l_name;
    size_t name_size = strlen(name) + 1;
    memsys_store_ref ref = memsys_store_take(store, sizeof draft + draft.path_size + name_size);
    if (!ref)
        return 0;
    memsys_stored_module *stored = memsys_store_at(store, ref);
    *stored = draft;
    memcpy(mempcpy(stored->path, path, draft.path_size), name, name_size);
    store->modules[store->module_count] = ref;
    __atomic_store_n(&store->module_count, store->module_count + 1, __ATOMIC_RELEASE);
    return store->module_count;
}

unsigned memsys_modules_number(memsys_store *store, const struct dl_find_object *found)
{
    unsigned number = find(store, found);
    if (number)
        return number;
    memsys_spin_lock(&memsys_spinlocks.modules);
    /* pprof takes the first for the program. */
    if (store->module_count == 0 && program.dlfo_link_map)
        note(store, &program);
    if (!(number = find(store, found)))
        number = note(store, found);
    memsys_spin_unlock(&memsys_spinlocks.modules);
    return number;
}

bool memsys_modules_hold(memsys_store *store, uint64_t stored_return)
{
    struct dl_find_object found;
    unsigned number = memsys_return_module(stored_return);
    if (_dl_find_object((void *)(memsys_return_address(stored_return) - 1), &found) != 0)
        return number == 0;
    return number && is_same(memsys_store_at(store, store->modules[number - 1]), &found);
}

void memsys_modules_note_closed(memsys_store *store)
{
    for (unsigned number = __atomic_load_n(&store->module_count, __ATOMIC_ACQUIRE); number;
         number--) {
        memsys_stored_module *module = memsys_store_at(store, store->modules[number - 1]);
        module->is_closed =
            !module->lasts &&
            !memsys_modules_hold(store, memsys_return_in(module->start + 1, number));
    }
}
