#include <ctype.h>

#include "formats/perfetto/cut/cut.h"
#include "formats/perfetto/emit/source.h"
#include "formats/perfetto/native/tables.h"
#include "formats/perfetto/reader.h"
#include "model/reading.h"
#include "model/samples.h"
#include "table/print.h"

#define PACKETS_TRIED 8

// For a packet of `size` bytes that is longer than the head.
static bool starts_like_packet(Cursor cursor, uint64_t size) {
    const uint8_t *start = cursor.at;
    for (uint64_t tag, value; cursor_varint(&cursor, &tag) && cursor_varint(&cursor, &value);) {
        uint64_t used = (uint64_t)(cursor.at - start), held = (uint64_t)(cursor.end - cursor.at);
        if (tag < 8 || tag >> 3 > PF_PACKET_ZSTD_PACKETS || (tag & 7 & ~(unsigned)WIRE_BYTES))
            return false;
        if ((tag & 7) == WIRE_BYTES && value > held) // little but an envelope follows the payload
            return value <= size - used && size - used - value < HEAD_SIZE;
        cursor.at += (tag & 7) == WIRE_BYTES ? value : 0;
    }
    return false;
}

// Protobuf's small numbers are control characters, which text lacks.
static bool is_binary(weft_text head) {
    for (size_t i = 0; i < head.size; i++)
        if (iscntrl((unsigned char)head.data[i]) && !isspace((unsigned char)head.data[i]))
            return true;
    return false;
}

// There is no signature, and many texts start with the packet's tag, which is a line feed.
static bool detect(const Candidate *candidate) {
    Cursor cursor = cursor_of(candidate->head);
    for (int tried = 0; tried < PACKETS_TRIED && cursor.at < cursor.end; tried++) {
        uint64_t size;
        if (*cursor.at++ != WIRE_TAG(PF_TRACE_PACKET, WIRE_BYTES) || !cursor_varint(&cursor, &size))
            return false;
        if (size > (size_t)(cursor.end - cursor.at))
            return size <= MAX_RECORD_SIZE && candidate->head.size == HEAD_SIZE &&
                   starts_like_packet(cursor, size);
        weft_text packet = {(const char *)cursor.at, size};
        cursor.at += size;
        if (packet_is_plausible(packet) && (cursor.at == cursor.end || *cursor.at == '\n' || tried))
            return is_binary(candidate->head);
    }
    return false;
}

static bool link_clocks(Trace *trace, const Index *index) {
    const Clocks *clocks = &index->clocks.host;
    for (size_t i = 0; i < clocks->count; i++) {
        if (index->true_clock && clocks->ids[i] == PF_BOOTTIME)
            continue;
        ClockLink link = {.clock = clock_name(clocks->ids[i])};
        if (link.clock && clocks_link(clocks, clocks->ids[i], &link) &&
            !vec_push(&trace->clock_links, link))
            return false;
    }
    return true;
}

static bool survey(Trace *trace, weft_error *error) {
    return model_survey(trace, &PERFETTO_SOURCE, error);
}

static bool find_start(Trace *trace, int64_t *first_ts, weft_error *error) {
    return model_find_start(trace, &PERFETTO_SOURCE, first_ts, error);
}

static bool open_trace(Trace *trace, Candidate *candidate, weft_error *error) {
    if (!candidate->input.name)
        return fail(error, WEFT_ERROR_FORMAT, "%s is a folder, and a Perfetto trace is one file",
                    candidate->path);
    PerfettoReader *reader = trace->reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(error);
    reader->input = candidate->input;
    candidate->input = (Input){0};
    const Index *index = &reader->index;
    if (!pf_index_build(&reader->index, trace, &reader->input, error))
        return false;
    trace->survey = survey;
    trace->find_start = find_start;
    trace->clock = clock_name(index->clocks.host.primary);
    if (index->true_clock && index->clocks.host.primary == PF_BOOTTIME)
        trace->clock = index->true_clock;
    if (!trace->clock)
        trace->clock =
            arena_printf(&trace->arena, "perfetto_clock_%" PRIu32, index->clocks.host.primary);
    if (!trace->clock || !link_clocks(trace, index) || !samples_supply(trace, NULL))
        return fail_memory(error);
    return (!index->system || trace_add_fact(trace, "kernel", index->system, error)) &&
           (!index->fingerprint || trace_add_fact(trace, "build", index->fingerprint, error)) &&
           perfetto_add_tables(trace, error);
}

static void close_trace(Trace *trace) {
    PerfettoReader *reader = trace->reader;
    if (!reader)
        return;
    input_close(&reader->input);
    pf_index_free(&reader->index);
    free(reader);
}

static bool dump(Trace *trace, DumpStyle style, Sink *sink, weft_error *error) {
    static const char *const TABLES[] = {"event", "slice", "counter"};
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        const Table *table = trace_table(trace, TABLES[i]);
        if (!table)
            return fail_memory(error);
        if (!table_print(table, style == DUMP_JSONL, true, sink, error))
            return false;
    }
    return true;
}

const Format PERFETTO_FORMAT = {
    .name = "perfetto",
    .family = "perfetto",
    .detect = detect,
    .open = open_trace,
    .close = close_trace,
    .dump = dump,
    .cut = perfetto_cut,
    .cut_notices_records = true,
};
