#include "benchmark/measure/printed_lines.h"

#include <stdlib.h>

/* Of all runs together, at eight bytes each. Runs that print the same share theirs. */
enum { MOST_KEPT_LINES = 32 << 20 };
/* A pattern can take the square of a line's length, and was tried in time only on the end. */
enum { LONGEST_EARLY_METRIC_LINE = 4096 };

static size_t line_length(const char *line, const char *end)
{
    const char *last = memchr(line, '\n', (size_t)(end - line));
    return (size_t)((last ? last + 1 : end) - line);
}

static size_t drop_metrics(const metric_reader *metrics, char *bytes, size_t size)
{
    char *kept = bytes;
    for (size_t at = 0, length; at < size; at += length) {
        length = line_length(bytes + at, bytes + size);
        bool is_tried = length <= LONGEST_EARLY_METRIC_LINE || size - at <= CAPTURE_MOST_BYTES;
        if (!is_tried ||
            !metric_reader_matches(metrics, bytes + at, length - (bytes[at + length - 1] == '\n')))
            kept = (char *)memmove(kept, bytes + at, length) + length;
    }
    return (size_t)(kept - bytes);
}

static int by_checksum(const void *one, const void *other)
{
    const row_line *a = one, *b = other;
    return a->checksum != b->checksum ? ORDER(a->checksum, b->checksum) : ORDER(a->index, b->index);
}

static const row_lines *index_lines(const char *bytes, size_t size, const char *digest)
{
    static size_t kept_lines;
    size_t count = 0;
    for (size_t at = 0; at < size; count++)
        at += line_length(bytes + at, bytes + size);
    if (count > MOST_KEPT_LINES - kept_lines)
        return NULL;
    kept_lines += count;
    row_lines *lines = arena_alloc(1, sizeof *lines);
    *lines = (row_lines){arena_alloc(count, sizeof(row_line)), count, digest};
    for (size_t i = 0, at = 0, length; i < count; i++, at += length) {
        length = line_length(bytes + at, bytes + size);
        lines->items[i] =
            (row_line){(uint32_t)capture_checksum(0, bytes + at, length), (uint32_t)i};
    }
    qsort(lines->items, count, sizeof(row_line), by_checksum);
    return lines;
}

const char *printed_lines_reduce(const metric_reader *metrics, capture_whole stream,
                                 const row_lines **lines)
{
    if (!stream.bytes) {
        *lines = NULL;
        return metrics->wanted.count ? "" : stream.digest;
    }
    if (metrics->wanted.count) {
        stream.size = drop_metrics(metrics, stream.bytes, stream.size);
        stream.digest = capture_digest(stream.bytes, stream.size);
    }
    if (!*lines || !text_equal((*lines)->digest, stream.digest))
        *lines = index_lines(stream.bytes, stream.size, stream.digest);
    return stream.digest;
}
