#include "profile/export/gzip.h"

#include <stdint.h>

static uint32_t crc32_of(const char *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= (unsigned char)bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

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
    put_little_endian(crc32_of(bytes, size), 4, out);
    put_little_endian(size, 4, out);
}
