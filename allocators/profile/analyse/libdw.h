/* The little of elfutils' libdw that memsys uses, declared here and loaded at run time, so that
 * neither building nor linking needs it. */
#ifndef MEMSYS_PROFILE_LIBDW_H
#define MEMSYS_PROFILE_LIBDW_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

/* Dwarf_Die and Dwarf_Attribute, which callers make room for. */
typedef struct memsys_dw_entry {
    void *address, *unit, *words[2];
} memsys_dw_entry;
typedef struct memsys_dw_attribute {
    void *words[3];
} memsys_dw_attribute;

typedef struct memsys_dw_callbacks {
    void *find_elf, *find_debuginfo, *section_address, *debuginfo_path;
} memsys_dw_callbacks;

#define MEMSYS_LIBDW_FUNCTIONS(X)                                                                  \
    X(void *, dwfl_begin, (const memsys_dw_callbacks *))                                           \
    X(void, dwfl_end, (void *))                                                                    \
    X(void *, dwfl_report_elf, (void *, const char *, const char *, int, uint64_t, bool))          \
    X(int, dwfl_report_end, (void *, void *, void *))                                              \
    X(int, dwfl_module_build_id, (void *, const unsigned char **, uint64_t *))                     \
    X(void *, dwfl_module_getelf, (void *, uint64_t *))                                            \
    X(int, dwfl_module_getsymtab, (void *))                                                        \
    X(const char *, dwfl_module_getsym_info,                                                       \
      (void *, int, Elf64_Sym *, uint64_t *, void *, void *, void *))                              \
    X(memsys_dw_entry *, dwfl_module_addrdie, (void *, uint64_t, uint64_t *))                      \
    X(memsys_dw_entry *, dwfl_module_nextcu, (void *, memsys_dw_entry *, uint64_t *))              \
    X(int, dwarf_cu_info,                                                                          \
      (void *, void *, uint8_t *, memsys_dw_entry *, memsys_dw_entry *, void *, void *, void *))   \
    X(int, dwarf_haspc, (memsys_dw_entry *, uint64_t))                                             \
    X(int, dwarf_tag, (memsys_dw_entry *))                                                         \
    X(int, dwarf_child, (memsys_dw_entry *, memsys_dw_entry *))                                    \
    X(int, dwarf_siblingof, (memsys_dw_entry *, memsys_dw_entry *))                                \
    X(memsys_dw_attribute *, dwarf_attr_integrate,                                                 \
      (memsys_dw_entry *, unsigned, memsys_dw_attribute *))                                        \
    X(const char *, dwarf_formstring, (memsys_dw_attribute *))                                     \
    X(int, dwarf_formudata, (memsys_dw_attribute *, uint64_t *))                                   \
    X(void *, dwarf_getsrc_die, (memsys_dw_entry *, uint64_t))                                     \
    X(int, dwarf_lineno, (void *, int *))                                                          \
    X(const char *, dwarf_linesrc, (void *, void *, void *))                                       \
    X(int, dwarf_getsrcfiles, (memsys_dw_entry *, void **, size_t *))                              \
    X(const char *, dwarf_filesrc, (void *, size_t, void *, void *))

typedef struct memsys_libdw {
#define X(result, name, parameters) result(*name) parameters;
    MEMSYS_LIBDW_FUNCTIONS(X)
#undef X
    memsys_dw_callbacks callbacks;
} memsys_libdw;

/* False if it is not installed. */
bool memsys_libdw_load(memsys_libdw *libdw);

#endif
