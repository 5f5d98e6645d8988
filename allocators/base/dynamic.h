/* A loaded module's dynamic section, read without the loader's lock. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* 0 if there is no such entry. */
static inline ElfW(Addr) memsys_dynamic_number(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

/* The loader relocates only some entries, and only in a section that it can write. */
static inline void *memsys_dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
    ElfW(Addr) address = memsys_dynamic_number(module, tag);
    return (void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

/* Leads each of the module's references to what `stand_in_for` gives for its name, unless that is
 * 0. False if one could not be changed. */
bool memsys_dynamic_rebind(const struct link_map *module,
                           uintptr_t (*stand_in_for)(const char *name));
