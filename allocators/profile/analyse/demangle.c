#include "profile/analyse/demangle.h"

#include <stddef.h>
#ifndef MEMSYS_NO_DEMANGLER
#include <libiberty/demangle.h>
#endif

bool memsys_is_mangled(const char *symbol)
{
    return symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *memsys_demangle(const char *symbol)
{
    char *name = NULL;
#ifndef MEMSYS_NO_DEMANGLER
    /* Rust goes first, because its older mangling is also valid C++. */
    if (memsys_is_mangled(symbol) && !(name = rust_demangle(symbol, 0)))
        name = cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_TYPES);
#endif
    (void)symbol;
    return name;
}
