/* elfutils' libdw, loaded at run time, so that a program which links memsys needs only libc. */
#pragma once

#include <elfutils/libdwfl.h>

/* clang-format off */
#define MEMSYS_LIBDW_FUNCTIONS(X) \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end) X(dwfl_module_build_id) \
    X(dwfl_module_getelf) X(dwfl_module_getsymtab) X(dwfl_module_getsym_info) \
    X(dwfl_module_addrdie) X(dwfl_module_nextcu) X(dwarf_cu_info) X(dwarf_haspc) X(dwarf_tag) \
    X(dwarf_child) X(dwarf_siblingof) X(dwarf_attr_integrate) X(dwarf_formstring) \
    X(dwarf_formudata) X(dwarf_getsrc_die) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_getsrcfiles) \
    X(dwarf_filesrc) X(dwfl_build_id_find_debuginfo) X(dwfl_standard_find_debuginfo)
/* clang-format on */

typedef struct memsys_libdw {
#define X(name) __typeof__(name) *name;
    MEMSYS_LIBDW_FUNCTIONS(X)
#undef X
    Dwfl_Callbacks callbacks;
} memsys_libdw;

/* False if it is not installed. */
bool memsys_libdw_load(memsys_libdw *libdw);
