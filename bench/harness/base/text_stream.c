#include "base/text_stream.h"

static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    memsys_bytes *text = cookie;
    return memsys_list_append(text, bytes, count) ? (ssize_t)count : 0;
}

FILE *text_stream_open(memsys_bytes *text)
{
    return fopencookie(text, "w", (cookie_io_functions_t){.write = append});
}

bool text_stream_close(FILE *stream)
{
    if (!stream)
        return false;
    bool is_whole = fputc('\0', stream) != EOF && !ferror(stream);
    return fclose(stream) == 0 && is_whole;
}
