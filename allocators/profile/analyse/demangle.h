/* The names of C++ and Rust functions as their source has them. */
#pragma once

#include <stdbool.h>

/* The symbol may be NULL. */
bool memsys_is_mangled(const char *symbol);
/* For the caller to free; NULL if it is not mangled. */
char *memsys_demangle(const char *symbol);
