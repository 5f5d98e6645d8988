#include "base/dynamic.h"

#include "base/mappings.h"

#include <sys/mman.h>
#include <unistd.h>

static void note_if_writable(const memsys_mapping *mapping, void *context)
{
    uintptr_t *slot = context;
    if (mapping->is_writable && memsys_range_holds(mapping->range, *slot))
        *slot = 0;
}

static bool overwrite(uintptr_t *slot, uintptr_t value)
{
    uintptr_t read_only = (uintptr_t)slot;
    if (!memsys_mappings_each(MEMSYS_OWN_MAPS, note_if_writable, &read_only))
        return false;
    void *page = (void *)(read_only & -(uintptr_t)getpagesize());
    if (page && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (page)
        mprotect(page, 1, PROT_READ);
    return true;
}

bool memsys_dynamic_rebind(const struct link_map *module,
                           uintptr_t (*stand_in_for)(const char *name))
{
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = memsys_dynamic_table(module, DT_SYMTAB);
    const char *names = memsys_dynamic_table(module, DT_STRTAB);
    bool is_whole = true;
    for (size_t t = 0; t < 2; t++) {
        const ElfW(Rela) *each = memsys_dynamic_table(module, tables[t][0]);
        for (size_t left = memsys_dynamic_number(module, tables[t][1]) / sizeof *each; left--;
             each++) {
            uintptr_t stand_in = stand_in_for(names + symbols[ELF64_R_SYM(each->r_info)].st_name);
            is_whole &=
                !stand_in || overwrite((uintptr_t *)(module->l_addr + each->r_offset), stand_in);
        }
    }
    return is_whole;
}
