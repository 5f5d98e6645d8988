/* A module's symbols by address. libdw's own search reads them all for each question. */
#pragma once

#include "base/list.h"
#include "profile/analyse/libdw.h"

typedef struct memsys_symbol_range {
    uint64_t start, size;
    const char *name;
    int64_t merit; /* among the names of one address */
} memsys_symbol_range;

/* It starts out zeroed, and is read at the first question. */
typedef struct memsys_symbol_table {
    MEMSYS_LIST(memsys_symbol_range) ranges;
    bool is_read;
} memsys_symbol_table;

/* NULL if the address is inside none: in stripped code, the nearest is some other function's. */
const char *memsys_symbol_table_find(memsys_symbol_table *table, const memsys_libdw *libdw,
                                     Dwfl_Module *module, uint64_t address);
