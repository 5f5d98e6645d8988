/* Which bytes of a user's text may go to a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the printable UTF-8 character at the start, or 0. */
static inline size_t memsys_printable_length(const unsigned char *at)
{
    static const unsigned lowest[] = {0, ' ', 0xa0, 0x800, 0x10000};
    size_t length = *at < 0x80   ? 1
                    : *at < 0xc0 ? 0
                    : *at < 0xe0 ? 2
                    : *at < 0xf0 ? 3
                    : *at < 0xf8 ? 4
                                 : 0;
    unsigned code = length == 1 ? *at : *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool excluded = code == 0x7f || (code >= 0xd800 && code < 0xe000) || code == 0xfffe ||
                    code == 0xffff || code > 0x10ffff;
    return code < lowest[length] || excluded ? 0 : length;
}
