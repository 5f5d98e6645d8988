#ifndef MEMSYS_PROFILE_GZIP_H
#define MEMSYS_PROFILE_GZIP_H

#include <stdio.h>

/* Writes the bytes as a gzip file of stored blocks: what readers expect, with no need of zlib. */
void memsys_gzip_write(const char *bytes, size_t size, FILE *out);

#endif
