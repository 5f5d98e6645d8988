#include "profile/analyse/symbols.h"

#include "profile/analyse/demangle.h"
#include "profile/analyse/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_SCOPE = 128 };

/* The functions around an address, outermost first. */
typedef struct scopes {
    Dwarf_Die functions[DEEPEST_SCOPE];
    size_t count;
} scopes;

void memsys_symbols_open(memsys_symbols *symbols, memsys_profile *profile)
{
    *symbols = (memsys_symbols){.profile = profile};
    profile->lacks_libdw = !memsys_libdw_load(&symbols->libdw);
}

void memsys_symbols_close(memsys_symbols *symbols)
{
    for (size_t i = 0; i < symbols->files.count; i++) {
        memsys_list_free(&symbols->files.items[i].table);
        if (symbols->files.items[i].session)
            symbols->libdw.dwfl_end(symbols->files.items[i].session);
    }
    memsys_list_free(&symbols->files);
}

/* A file that was rebuilt since it was loaded would give wrong names. */
static bool has_build_id(const memsys_libdw *libdw, Dwfl_Module *module, const char *expected)
{
    uint64_t unused;
    const unsigned char *bytes;
    libdw->dwfl_module_getelf(module, &unused);
    int size = libdw->dwfl_module_build_id(module, &bytes, &unused);
    char found[2 * MEMSYS_MAX_BUILD_ID + 1] = "";
    for (int i = 0; i < size && size <= MEMSYS_MAX_BUILD_ID; i++)
        snprintf(found + 2 * i, 3, "%02x", bytes[i]);
    return strcmp(found, expected) == 0;
}

/* Each file has a session of its own, at the addresses in its own tables. */
static memsys_symbol_file *open_module(memsys_symbols *symbols, const memsys_module *module)
{
    for (size_t i = 0; i < symbols->files.count; i++) {
        memsys_symbol_file *known = &symbols->files.items[i];
        if (known->path == module->path && known->build_id == module->build_id)
            return known;
    }
    if (symbols->profile->lacks_libdw || !memsys_list_push(&symbols->files, NULL))
        return NULL;
    const memsys_libdw *libdw = &symbols->libdw;
    memsys_symbol_file *file = &symbols->files.items[symbols->files.count - 1];
    *file = (memsys_symbol_file){.path = module->path, .build_id = module->build_id};
    file->is_skimmed = symbols->skims_runtime && memsys_module_is_runtime(file->path);
    struct stat status;
    if (stat(file->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(file->session = libdw->dwfl_begin(&libdw->callbacks)))
        return NULL;
    Dwfl_Module *opened =
        libdw->dwfl_report_elf(file->session, file->path, file->path, -1, 0, true);
    libdw->dwfl_report_end(file->session, NULL, NULL);
    if (opened && has_build_id(libdw, opened, module->build_id))
        file->module = opened;
    return file;
}

/* Makes *address the one that the unit's tables use. clang writes no index of units by address. */
static Dwarf_Die *find_unit(const memsys_libdw *libdw, Dwfl_Module *module, uint64_t *address)
{
    uint64_t bias = 0;
    Dwarf_Die *unit = libdw->dwfl_module_addrdie(module, *address, &bias);
    if (!unit || libdw->dwarf_haspc(unit, *address - bias) <= 0) {
        unit = NULL;
        while ((unit = libdw->dwfl_module_nextcu(module, unit, &bias)) &&
               libdw->dwarf_haspc(unit, *address - bias) <= 0)
            continue;
    }
    *address -= bias;
    return unit;
}

/* With split DWARF, the unit in the module has only the lines, and its functions are in another
 * file. */
static Dwarf_Die *functions_of(const memsys_libdw *libdw, Dwarf_Die *unit, Dwarf_Die *room)
{
    uint8_t type = 0;
    return unit && libdw->dwarf_cu_info(unit->cu, NULL, &type, NULL, room, NULL, NULL, NULL) == 0 &&
                   type == DW_UT_skeleton && room->addr
               ? room
               : unit;
}

/* The code of a lambda or a local class lies outside that of the function that declares it, so
 * only a search `everywhere` finds it. */
static bool find_scopes(const memsys_libdw *libdw, Dwarf_Die *parent, uint64_t address,
                        bool everywhere, size_t depth, scopes *found)
{
    Dwarf_Die entry;
    if (depth == DEEPEST_SCOPE || libdw->dwarf_child(parent, &entry) != 0)
        return false;
    do {
        int tag = libdw->dwarf_tag(&entry);
        if (libdw->dwarf_haspc(&entry, address) > 0) {
            if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
                found->functions[found->count++] = entry;
            find_scopes(libdw, &entry, address, false, depth + 1, found);
            return true;
        }
        if ((everywhere || tag == DW_TAG_namespace) &&
            find_scopes(libdw, &entry, address, everywhere, depth + 1, found))
            return true;
    } while (libdw->dwarf_siblingof(&entry, &entry) == 0);
    return false;
}

static const char *text_of(const memsys_libdw *libdw, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return libdw->dwarf_formstring(libdw->dwarf_attr_integrate(entry, name, &attribute));
}

static bool number_of(const memsys_libdw *libdw, Dwarf_Die *entry, unsigned name, uint64_t *number)
{
    Dwarf_Attribute attribute;
    return libdw->dwarf_formudata(libdw->dwarf_attr_integrate(entry, name, &attribute), number) ==
           0;
}

/* C++ compilers also call a lambda or an implicit constructor artificial, and those must show. */
static bool is_wrapper(const memsys_libdw *libdw, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    return libdw->dwarf_attr_integrate(function, DW_AT_artificial, &attribute) &&
           !libdw->dwarf_attr_integrate(function, DW_AT_object_pointer, &attribute);
}

static const char *keep(memsys_symbols *symbols, const char *text)
{
    return memsys_dictionary_text(&symbols->profile->texts, text ? text : "");
}

/* A symbol table can have name@VERSION. */
static void set_name(memsys_symbols *symbols, memsys_resolved_frame *frame, const char *symbol)
{
    const char *version = symbol ? strchr(symbol, '@') : NULL;
    char *plain = version ? strndup(symbol, (size_t)(version - symbol)) : NULL;
    frame->symbol = keep(symbols, plain ? plain : symbol);
    free(plain);
    char *demangled = memsys_demangle(frame->symbol);
    frame->shown.function = demangled ? keep(symbols, demangled) : frame->symbol;
    free(demangled);
}

static void move_to_caller(memsys_symbols *symbols, Dwarf_Die *unit, Dwarf_Die *inlined,
                           memsys_frame *frame)
{
    const memsys_libdw *libdw = &symbols->libdw;
    uint64_t file, line;
    Dwarf_Files *files;
    bool known = number_of(libdw, inlined, DW_AT_call_file, &file) &&
                 number_of(libdw, inlined, DW_AT_call_line, &line) &&
                 libdw->dwarf_getsrcfiles(unit, &files, NULL) == 0;
    frame->file = keep(symbols, known ? libdw->dwarf_filesrc(files, file, NULL, NULL) : NULL);
    frame->line = known ? (uint32_t)line : 0;
}

static int by_start_and_merit(const void *one, const void *other)
{
    const memsys_symbol_range *a = one;
    const memsys_symbol_range *b = other;
    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    return (a->merit > b->merit) - (a->merit < b->merit);
}

/* A global name is better than a weak one, and that than a local one; then the earliest is. */
static void read_table(const memsys_libdw *libdw, memsys_symbol_file *file)
{
    file->has_table = true;
    int count = libdw->dwfl_module_getsymtab(file->module);
    for (int i = 1; i < count; i++) {
        Elf64_Sym symbol;
        memsys_symbol_range range;
        range.name = libdw->dwfl_module_getsym_info(file->module, i, &symbol, &range.start, NULL,
                                                    NULL, NULL);
        if (!range.name || !*range.name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF ||
            ELF64_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        int binding = ELF64_ST_BIND(symbol.st_info);
        range.size = symbol.st_size;
        range.merit = (binding == STB_LOCAL ? 0 : binding == STB_WEAK ? 1 : 2) * (int64_t)count - i;
        memsys_list_push(&file->table, &range);
    }
    if (file->table.count)
        qsort(file->table.items, file->table.count, sizeof *file->table.items, by_start_and_merit);
}

/* NULL if the address is inside none: in stripped code, the nearest is some other function's.
 * libdw's own search would read all symbols for each address. */
static const char *find_symbol(const memsys_libdw *libdw, memsys_symbol_file *file,
                               uint64_t address)
{
    if (!file->has_table)
        read_table(libdw, file);
    if (!file->table.count)
        return NULL;
    const memsys_symbol_range *range = file->table.items;
    for (size_t count = file->table.count; count > 1; count -= count / 2)
        range += range[count / 2].start <= address ? count / 2 : 0;
    return address - range->start < range->size ? range->name : NULL;
}

/* Adds the inlined frames, and leaves the outermost in *frame. */
static void describe(memsys_symbols *symbols, memsys_symbol_file *file,
                     memsys_resolved_frame *frame)
{
    const memsys_libdw *libdw = &symbols->libdw;
    uint64_t address = frame->shown.offset;
    Dwarf_Die *unit = file->is_skimmed ? NULL : find_unit(libdw, file->module, &address);
    scopes found = {.count = 0};
    Dwarf_Die split;
    Dwarf_Die *functions = functions_of(libdw, unit, &split);
    if (functions && !find_scopes(libdw, functions, address, false, 0, &found))
        find_scopes(libdw, functions, address, true, 0, &found);
    Dwarf_Line *row = unit ? libdw->dwarf_getsrc_die(unit, address) : NULL;
    int line;
    if (row && libdw->dwarf_lineno(row, &line) == 0) {
        frame->shown.file = keep(symbols, libdw->dwarf_linesrc(row, NULL, NULL));
        frame->shown.line = (uint32_t)line;
    }

    const char *name = NULL;
    while (found.count-- > 0) {
        Dwarf_Die *function = &found.functions[found.count];
        name = text_of(libdw, function, DW_AT_linkage_name);
        if (!memsys_is_mangled(name))
            name = text_of(libdw, function, DW_AT_name);
        if (found.count == 0)
            break;
        set_name(symbols, frame, name);
        frame->shown.inlined = true;
        frame->is_wrapper = is_wrapper(libdw, function);
        memsys_list_push(&symbols->profile->frames, frame);
        move_to_caller(symbols, unit, function, &frame->shown);
    }
    /* Only the symbol table has the full name of a static C++ function. */
    const char *symbol =
        memsys_is_mangled(name) ? NULL : find_symbol(libdw, file, frame->shown.offset);
    set_name(symbols, frame, !name || memsys_is_mangled(symbol) ? symbol : name);
    frame->shown.inlined = frame->is_wrapper = false;
}

void memsys_symbols_add_frames(memsys_symbols *symbols, memsys_call call)
{
    const char *nothing = keep(symbols, "");
    memsys_resolved_frame frame = {
        .shown = {.function = nothing, .file = nothing, .module = nothing, .offset = call.address},
        .symbol = nothing,
        .call = call};
    if (call.module != MEMSYS_NO_MODULE) {
        const memsys_module *module = &symbols->profile->modules.items[call.module];
        frame.shown.module = module->path;
        frame.shown.offset -= module->bias;
        memsys_symbol_file *opened = open_module(symbols, module);
        if (opened && opened->module)
            describe(symbols, opened, &frame);
    }
    memsys_list_push(&symbols->profile->frames, &frame);
}
