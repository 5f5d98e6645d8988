/* The trace reader. Random bytes stop at the first checksum, so each input is read three ways: as
 * a file, as a chunk with a right checksum, and as the calls of segments in a sound file. */
#include "fuzz/fuzz.h"
#include "trace/reader.h"

#include <string.h>

/* Between segments. It is no kind of call, and rare within one. */
enum { SEGMENT_BREAK = '|' };

static struct {
    uint8_t bytes[4 * TRACE_CHUNK_BYTES];
    size_t size;
    uint64_t checksum;
} file;

static void put(const void *bytes, size_t count)
{
    REQUIRE(count <= sizeof file.bytes - file.size);
    memcpy(file.bytes + file.size, bytes, count);
    file.size += count;
    file.checksum = trace_checksum(file.checksum, bytes, count);
}

static void put_fixed(uint64_t value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(&(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

static void start_file(void)
{
    file.size = 0;
    file.checksum = TRACE_CHECKSUM_START;
    put(TRACE_MAGIC, TRACE_MAGIC_BYTES);
    put_fixed(TRACE_VERSION, 4);
}

static void put_chunk(uint64_t type, const void *bytes, size_t count)
{
    put_fixed(type, 4);
    put_fixed(count, 4);
    put(bytes, count);
    put_fixed(file.checksum, 8);
}

static void put_segment(const uint8_t *calls, size_t count)
{
    static uint8_t packed[TRACE_CHUNK_BYTES];
    size_t size = ZSTD_compress(packed, sizeof packed, calls, count, 1);
    REQUIRE(!ZSTD_isError(size));
    put_chunk(TRACE_CHUNK_SEGMENT, packed, size);
}

static void put_end(const trace_totals *totals)
{
    put_fixed(TRACE_CHUNK_END, 4);
    put_fixed(TRACE_END_BYTES, 4);
    put_fixed(totals->calls, 8);
    put_fixed(totals->allocs, 8);
    put_fixed(totals->bytes_allocated, 8);
    put_fixed(file.checksum, 8);
}

/* A replay trusts the calls that it is given. With slots from malloc, ASan sees the ledger too. */
static void require_possible_calls(trace_source source, const trace_totals *totals)
{
    static trace_reader reader;
    ledger_slot *slots = malloc(totals->slots * sizeof *slots + 1);
    bool *live = calloc(totals->slots + 1, sizeof *live);
    REQUIRE(slots && live && trace_reader_open(&reader, source, slots, totals->slots));
    trace_call call;
    while (trace_read_segment(&reader))
        while (trace_read_call(&reader, &call)) {
            REQUIRE(call.kind <= TRACE_THREAD && call.lane < totals->lanes);
            if (call.kind == TRACE_THREAD)
                continue;
            REQUIRE(call.slot < totals->slots && call.size <= totals->peak_live_bytes);
            REQUIRE(live[call.slot] == (call.kind >= TRACE_REALLOC));
            live[call.slot] = call.kind <= TRACE_REALLOC;
        }
    REQUIRE(!*reader.fault.text && reader.book.totals.calls == totals->calls);
    trace_extent touched;
    for (uint64_t i = 0; i < totals->extents; i++)
        REQUIRE(trace_read_extent(source, totals, i, &touched));
    trace_reader_close(&reader);
    free(slots);
    free(live);
}

static bool accepts(const void *bytes, size_t size, trace_totals *totals)
{
    trace_source source = {.bytes = bytes, .size = size};
    trace_fault fault;
    if (!trace_check(source, totals, &fault))
        return false;
    REQUIRE(totals->file_bytes == size);
    require_possible_calls(source, totals);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (length == 0 || length > 1 << 16)
        return 0;
    trace_totals totals;
    accepts(bytes, length, &totals);

    start_file();
    put_chunk(bytes[0] < 0x80 ? bytes[0] % 4u : 2u * bytes[0], bytes + 1, length - 1);
    accepts(file.bytes, file.size, &totals);

    start_file();
    for (size_t at = 0; at < length;) {
        const uint8_t *end = memchr(bytes + at, SEGMENT_BREAK, length - at);
        size_t count = end ? (size_t)(end - bytes) - at : length - at;
        put_segment(bytes + at, count);
        at += count + 1;
    }
    /* It has no end yet, but the reader has added up what the end must say. */
    REQUIRE(!accepts(file.bytes, file.size, &totals));
    if (totals.large_calls && totals.large_calls <= length / sizeof(trace_extent))
        put_chunk(TRACE_CHUNK_OF_EXTENTS, bytes, totals.large_calls * sizeof(trace_extent));
    put_end(&totals);
    if (accepts(file.bytes, file.size, &totals)) {
        file.bytes[totals.checksum % file.size] ^= 1;
        REQUIRE(!accepts(file.bytes, file.size, &totals));
    }
    return 0;
}
