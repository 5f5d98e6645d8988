/* From an address to function, file and line, with the functions that were inlined there. */
#pragma once

#include "profile/analyse/libdw.h"
#include "profile/analyse/snapshot.h"

typedef struct memsys_symbol_range {
    uint64_t start, size;
    const char *name;
    int64_t merit; /* among the names of one address */
} memsys_symbol_range;

typedef struct memsys_symbol_file {
    const char *path, *build_id;
    Dwfl *session;
    Dwfl_Module *module;                    /* NULL if the file cannot be used */
    MEMSYS_LIST(memsys_symbol_range) table; /* by address; it is read when first needed */
    bool has_table, is_skimmed;
} memsys_symbol_file;

typedef struct memsys_symbols {
    memsys_profile *profile;
    memsys_libdw libdw;
    MEMSYS_LIST(memsys_symbol_file) files;
    /* libc and the like get names but no lines. Unpacking those takes longer than many programs
     * run. */
    bool skims_runtime;
} memsys_symbols;

void memsys_symbols_open(memsys_symbols *symbols, memsys_profile *profile);
/* Appends the call's frames to the profile's, innermost first: always at least one. */
void memsys_symbols_add_frames(memsys_symbols *symbols, memsys_call call);
void memsys_symbols_close(memsys_symbols *symbols);
