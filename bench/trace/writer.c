#include "trace/writer.h"

#include "trace/format.h"
#include "trace/ledger.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The program waits for the compressor, so a fast level it is. */
    COMPRESSION_LEVEL = 1,
    /* A change of lane, a kind, a slot, a size and a spare byte. */
    LONGEST_CALL_BYTES = 2 + 1 + 5 + 6 + 1
};

struct trace_writer {
    FILE *stream;
    ZSTD_CCtx *compressor;
    const char *fault;
    uint64_t checksum, file_bytes;
    size_t calls, used;
    uint8_t lane;
    uint32_t last_slot[TRACE_MAX_LANES];
    ledger book;
    uint8_t segment[TRACE_SEGMENT_BYTES];
    uint8_t chunk[TRACE_CHUNK_BYTES];
};

static void put_bytes(trace_writer *writer, const void *bytes, size_t count)
{
    if (!writer->fault && fwrite(bytes, 1, count, writer->stream) != count)
        writer->fault = strerror(errno);
    writer->checksum = trace_checksum(writer->checksum, bytes, count);
    writer->file_bytes += count;
}

static void put_fixed(trace_writer *writer, uint64_t value, size_t bytes)
{
    uint64_t little = htole64(value);
    put_bytes(writer, &little, bytes);
}

static void put_chunk(trace_writer *writer, uint32_t type, const void *payload, size_t length)
{
    put_fixed(writer, type, 4);
    put_fixed(writer, length, 4);
    put_bytes(writer, payload, length);
    put_fixed(writer, writer->checksum, 8);
}

trace_writer *trace_writer_open(FILE *stream)
{
    trace_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor) {
        free(writer);
        return NULL;
    }
    writer->stream = stream;
    writer->checksum = TRACE_CHECKSUM_START;
    ledger_open(&writer->book, NULL, 0);
    put_bytes(writer, TRACE_MAGIC, TRACE_MAGIC_BYTES);
    put_fixed(writer, TRACE_VERSION, 4);
    return writer;
}

static void end_segment(trace_writer *writer)
{
    size_t length = ZSTD_compressCCtx(writer->compressor, writer->chunk, sizeof writer->chunk,
                                      writer->segment, writer->used, COMPRESSION_LEVEL);
    if (ZSTD_isError(length))
        writer->fault = ZSTD_getErrorName(length);
    else
        put_chunk(writer, TRACE_CHUNK_SEGMENT, writer->chunk, length);
    writer->calls = writer->used = 0;
    writer->lane = 0;
    ledger_end_segment(&writer->book);
}

static uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x4000; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    /* One byte or two is a coin toss, so it is no branch. The spare byte gets written over. */
    unsigned has_second = value >= 0x80;
    at[0] = (uint8_t)(value | has_second << 7);
    at[1] = (uint8_t)(value >> 7);
    return at + 1 + has_second;
}

static void encode(trace_writer *writer, const trace_call *call)
{
    uint8_t *at = writer->segment + writer->used;
    if (call->lane != writer->lane) {
        *at++ = TRACE_LANE_CODE;
        *at++ = writer->lane = call->lane;
    }
    *at++ = call->kind;
    if (call->kind == TRACE_ALLOC_ALIGNED)
        *at++ = call->alignment_log2;
    if (call->kind >= TRACE_REALLOC && call->kind <= TRACE_DISCARD) {
        uint32_t step = call->slot - writer->last_slot[call->lane];
        at = put_number(at, step << 1 ^ (0 - (step >> 31)));
    }
    if (call->kind <= TRACE_REALLOC)
        at = put_number(at, call->size);
    if (call->kind != TRACE_THREAD)
        writer->last_slot[call->lane] = call->slot;
    writer->used = (size_t)(at - writer->segment);
}

uint32_t trace_write(trace_writer *writer, trace_call *call)
{
    if (writer->fault || (writer->fault = ledger_apply(&writer->book, call)))
        return 0;
    encode(writer, call);
    if (++writer->calls == TRACE_SEGMENT_CALLS ||
        writer->used > TRACE_SEGMENT_BYTES - LONGEST_CALL_BYTES)
        end_segment(writer);
    return call->slot;
}

static void end_extents(trace_writer *writer)
{
    put_chunk(writer, TRACE_CHUNK_OF_EXTENTS, writer->segment, writer->used);
    writer->used = 0;
}

void trace_write_extent(trace_writer *writer, trace_extent touched)
{
    if (writer->calls && !writer->fault)
        end_segment(writer);
    if (writer->fault)
        return;
    trace_totals *totals = &writer->book.totals;
    if (totals->extents++ == 0)
        totals->extents_offset = writer->file_bytes + 8;
    touched = (trace_extent){htole32(touched.before), htole32(touched.after)};
    memcpy(writer->segment + writer->used, &touched, sizeof touched);
    writer->used += sizeof touched;
    if (totals->extents % TRACE_CHUNK_EXTENTS == 0 || totals->extents == totals->large_calls)
        end_extents(writer);
}

void trace_write_time(trace_writer *writer, uint64_t program_ns)
{
    writer->book.totals.program_ns = program_ns;
}

const char *trace_writer_close(trace_writer *writer, trace_totals *totals)
{
    if (writer->calls && !writer->fault)
        end_segment(writer);
    *totals = writer->book.totals;
    const uint64_t counts[] = {htole64(totals->calls), htole64(totals->allocs),
                               htole64(totals->bytes_allocated), htole64(totals->program_ns)};
    put_chunk(writer, TRACE_CHUNK_END, counts, sizeof counts);
    totals->file_bytes = writer->file_bytes;
    totals->checksum = writer->checksum;
    const char *fault = writer->fault;
    ledger_close(&writer->book);
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
    return fault;
}
