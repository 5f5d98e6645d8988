#include "profile/export/gzip.h"

#include "base/crc32.h"

static void put_little_endian(size_t value, int bytes, FILE *out)
{
    for (int i = 0; i < bytes; i++)
        putc((int)(value >> 8 * i & 0xFF), out);
}

void memsys_gzip_write(const char *bytes, size_t size, FILE *out)
{
    /* Magic, deflate, no flags, no time, no hints, Unix. */
    static const unsigned char header[] = {0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3};
    fwrite(header, 1, sizeof header, out);
    size_t done = 0;
    do {
        size_t part = size - done < UINT16_MAX ? size - done : UINT16_MAX;
        putc(done + part == size, out); /* whether this block is the last */
        put_little_endian(part, 2, out);
        put_little_endian(~part, 2, out);
        fwrite(bytes + done, 1, part, out);
        done += part;
    } while (done < size);
    put_little_endian(memsys_crc32(bytes, size), 4, out);
    put_little_endian(size, 4, out);
}
