#include "trace/reader.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REMEDY "Copy it afresh, or record it again"

/* It holds nothing between two segments. Freeing it would move glibc's mmap threshold. */
static ZSTD_DCtx *decompressor;

static __attribute__((cold, format(printf, 2, 3))) bool fail(trace_reader *reader,
                                                             const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*reader->fault.text)
        vsnprintf(reader->fault.text, sizeof reader->fault.text, format, arguments);
    va_end(arguments);
    reader->at = reader->length;
    return false;
}

static __attribute__((cold)) bool damaged(trace_reader *reader, const char *cause)
{
    return fail(reader, "it is damaged before byte %" PRIu64 ": %s. " REMEDY, reader->offset,
                cause);
}

/* Returns fewer bytes only at the end of the source, or after a fault. */
static size_t read_some(trace_reader *reader, uint8_t *into, size_t count)
{
    const trace_source *source = &reader->source;
    size_t got = 0;
    if (source->bytes) {
        got = source->size - reader->offset < count ? source->size - reader->offset : count;
        memcpy(into, (const uint8_t *)source->bytes + reader->offset, got);
    }
    while (!source->bytes && got < count) {
        ssize_t part =
            pread(source->descriptor, into + got, count - got, (off_t)(reader->offset + got));
        if (part < 0)
            fail(reader, "it cannot be read: %s", strerror(errno));
        if (part <= 0)
            break;
        got += (size_t)part;
    }
    reader->offset += got;
    reader->checksum = trace_checksum(reader->checksum, into, got);
    return got;
}

static bool read_bytes(trace_reader *reader, void *into, size_t count)
{
    return read_some(reader, into, count) == count ||
           fail(reader, "it is cut short after %" PRIu64 " bytes. " REMEDY, reader->offset);
}

static bool read_fixed(trace_reader *reader, uint64_t *value, size_t bytes)
{
    uint64_t little = 0;
    bool whole = read_bytes(reader, &little, bytes);
    *value = le64toh(little);
    return whole;
}

bool trace_reader_open(trace_reader *reader, trace_source source, ledger_slot *slots,
                       size_t capacity)
{
    memset(reader, 0, offsetof(trace_reader, segment));
    reader->source = source;
    reader->checksum = TRACE_CHECKSUM_START;
    ledger_open(&reader->book, slots, capacity);
    if (!decompressor && !(decompressor = ZSTD_createDCtx()))
        return fail(reader, "there is no memory for zstd; raise the limit (ulimit -v)");

    uint8_t magic[TRACE_MAGIC_BYTES];
    size_t got = read_some(reader, magic, sizeof magic);
    if (memcmp(magic, TRACE_MAGIC, got) != 0)
        return fail(reader, "it is not a memsys trace. Make one with exec --record=FILE");
    uint64_t version;
    if (!read_fixed(reader, &version, 4))
        return false;
    if (version > TRACE_VERSION)
        return fail(reader,
                    "it has format version %" PRIu64 ", which is newer than this program's %d. "
                    "Use a newer memsys, or record it again with this one",
                    version, TRACE_VERSION);
    reader->version = version;
    return version > 0 || damaged(reader, "its version is 0");
}

void trace_reader_close(trace_reader *reader)
{
    ledger_close(&reader->book);
}

static bool read_chunk(trace_reader *reader, uint64_t *type, uint64_t *length)
{
    if (!read_fixed(reader, type, 4) || !read_fixed(reader, length, 4))
        return false;
    if (*length > sizeof reader->chunk)
        return damaged(reader, "a chunk is too long");
    if (!read_bytes(reader, reader->chunk, *length))
        return false;
    uint64_t computed = reader->checksum;
    uint64_t stored;
    return read_fixed(reader, &stored, 8) &&
           (stored == computed || damaged(reader, "the checksum does not match"));
}

static void read_end(trace_reader *reader, size_t length)
{
    trace_totals *totals = &reader->book.totals;
    const uint64_t counts[] = {htole64(totals->calls), htole64(totals->allocs),
                               htole64(totals->bytes_allocated)};
    totals->file_bytes = reader->offset;
    totals->checksum = reader->checksum;
    if (reader->version > 1 && length >= TRACE_END_BYTES + sizeof totals->program_ns)
        memcpy(&totals->program_ns, reader->chunk + TRACE_END_BYTES, sizeof totals->program_ns);
    totals->program_ns = le64toh(totals->program_ns);
    if (length < TRACE_END_BYTES || memcmp(reader->chunk, counts, TRACE_END_BYTES) != 0 ||
        (totals->extents && totals->extents != totals->large_calls))
        damaged(reader, "its calls do not add up to its totals");
    else if (read_some(reader, reader->chunk, 1))
        damaged(reader, "more follows its end");
}

static bool count_extents(trace_reader *reader, uint64_t length)
{
    trace_totals *totals = &reader->book.totals;
    uint64_t start = reader->offset - 8 - length;
    if (!totals->extents)
        totals->extents_offset = start;
    bool is_in_place = start == totals->extents_offset + trace_extent_place(totals->extents) &&
                       length % sizeof(trace_extent) == 0 &&
                       length <= TRACE_CHUNK_EXTENTS * sizeof(trace_extent);
    totals->extents += length / sizeof(trace_extent);
    return is_in_place || damaged(reader, "its extents are out of place");
}

bool trace_read_extent(trace_source source, const trace_totals *totals, uint64_t nth,
                       trace_extent *touched)
{
    uint64_t place = totals->extents_offset + trace_extent_place(nth);
    if (nth >= totals->extents)
        return false;
    if (source.bytes)
        memcpy(touched, (const uint8_t *)source.bytes + place, sizeof *touched);
    else if (pread(source.descriptor, touched, sizeof *touched, (off_t)place) != sizeof *touched)
        return false;
    *touched = (trace_extent){le32toh(touched->before), le32toh(touched->after)};
    return true;
}

bool trace_read_segment(trace_reader *reader)
{
    if (*reader->fault.text || reader->book.totals.file_bytes)
        return false;
    uint64_t type;
    uint64_t length;
    bool has_extents;
    do {
        if (!read_chunk(reader, &type, &length))
            return false;
        has_extents = type == TRACE_CHUNK_OF_EXTENTS && reader->version > 1;
        if (has_extents && !count_extents(reader, length))
            return false;
    } while (has_extents || type >= TRACE_FIRST_OPTIONAL_CHUNK);
    if (type == TRACE_CHUNK_END) {
        read_end(reader, length);
        return false;
    }
    if (type != TRACE_CHUNK_SEGMENT)
        return damaged(reader, "a chunk is of an unknown type");
    size_t size = ZSTD_decompressDCtx(decompressor, reader->segment, sizeof reader->segment,
                                      reader->chunk, length);
    if (ZSTD_isError(size))
        return damaged(reader, "a segment does not decompress");
    ledger_end_segment(&reader->book);
    reader->length = size;
    reader->at = reader->calls = 0;
    reader->lane = 0;
    return true;
}

static inline bool take_byte(trace_reader *reader, uint8_t *byte)
{
    if (reader->at == reader->length)
        return false;
    *byte = reader->segment[reader->at++];
    return true;
}

/* Seven bytes hold more than any valid number. */
static inline bool take_number(trace_reader *reader, uint64_t *value)
{
    *value = 0;
    uint8_t byte;
    for (unsigned shift = 0; shift < 49 && take_byte(reader, &byte); shift += 7) {
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool take_slot(trace_reader *reader, uint32_t *slot)
{
    uint64_t step;
    if (!take_number(reader, &step))
        return false;
    uint64_t wide = reader->last_slot[reader->lane] + (step >> 1 ^ (0 - (step & 1)));
    *slot = (uint32_t)wide;
    return wide < TRACE_MAX_SLOTS;
}

static inline bool decode(trace_reader *reader, trace_call *call)
{
    uint8_t kind = reader->segment[reader->at++];
    if (kind == TRACE_LANE_CODE && !(take_byte(reader, &reader->lane) && take_byte(reader, &kind)))
        return false;
    *call = (trace_call){.kind = kind, .lane = reader->lane};
    if (kind >= TRACE_THREAD)
        return kind == TRACE_THREAD;
    return (kind != TRACE_ALLOC_ALIGNED || take_byte(reader, &call->alignment_log2)) &&
           (kind < TRACE_REALLOC || take_slot(reader, &call->slot)) &&
           (kind > TRACE_REALLOC || take_number(reader, &call->size));
}

bool trace_read_call(trace_reader *reader, trace_call *call)
{
    if (reader->at == reader->length)
        return false;
    if (++reader->calls > TRACE_SEGMENT_CALLS)
        return damaged(reader, "a segment has too many calls");
    if (!decode(reader, call))
        return damaged(reader, "a call is malformed");
    const char *fault = ledger_apply(&reader->book, call);
    if (fault)
        return fail(reader, "call %" PRIu64 " is refused: %s", reader->book.totals.calls, fault);
    if (call->kind != TRACE_THREAD)
        reader->last_slot[call->lane] = call->slot;
    return true;
}

bool trace_check(trace_source source, trace_totals *totals, trace_fault *fault)
{
    trace_reader *reader =
        mmap(NULL, sizeof *reader, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reader == MAP_FAILED) {
        *fault = (trace_fault){"there is no memory to read it"};
        return false;
    }
    trace_reader_open(reader, source, NULL, 0);
    trace_call call;
    while (trace_read_segment(reader))
        while (trace_read_call(reader, &call))
            continue;
    *totals = reader->book.totals;
    *fault = reader->fault;
    trace_reader_close(reader);
    munmap(reader, sizeof *reader);
    return !*fault->text;
}
