#include "profile/analyse/symbol_table.h"

#include <stdlib.h>

static int by_start_and_merit(const void *one, const void *other)
{
    const memsys_symbol_range *a = one;
    const memsys_symbol_range *b = other;
    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    return (a->merit > b->merit) - (a->merit < b->merit);
}

/* A global name is better than a weak one, and that than a local one; then the earliest is. */
static void read_table(memsys_symbol_table *table, const memsys_libdw *libdw, Dwfl_Module *module)
{
    table->is_read = true;
    int count = libdw->dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        Elf64_Sym symbol;
        memsys_symbol_range range;
        range.name =
            libdw->dwfl_module_getsym_info(module, i, &symbol, &range.start, NULL, NULL, NULL);
        if (!range.name || !*range.name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF ||
            ELF64_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        int binding = ELF64_ST_BIND(symbol.st_info);
        range.size = symbol.st_size;
        range.merit = (binding == STB_LOCAL ? 0 : binding == STB_WEAK ? 1 : 2) * (int64_t)count - i;
        memsys_list_push(&table->ranges, &range);
    }
    if (table->ranges.count)
        qsort(table->ranges.items, table->ranges.count, sizeof *table->ranges.items,
              by_start_and_merit);
}

const char *memsys_symbol_table_find(memsys_symbol_table *table, const memsys_libdw *libdw,
                                     Dwfl_Module *module, uint64_t address)
{
    if (!table->is_read)
        read_table(table, libdw, module);
    if (!table->ranges.count)
        return NULL;
    const memsys_symbol_range *range = table->ranges.items;
    for (size_t count = table->ranges.count; count > 1; count -= count / 2)
        range += range[count / 2].start <= address ? count / 2 : 0;
    return address - range->start < range->size ? range->name : NULL;
}
