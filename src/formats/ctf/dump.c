// Every event as a line, in order of time. Workers take turns to merge a run of events and then
// print their runs side by side; the lines reach the caller as the rows of a table.
#include "base/number.h"
#include "formats/ctf/merge.h"
#include "formats/ctf/print.h"
#include "formats/ctf/walk.h"
#include "table/reader.h"

#define RUN_EVENTS 2048
#define RUN_BYTES (4 * MIB) // of chunks that only this run may be keeping alive
#define ROW_BYTES (256 * KIB)

typedef struct Item {
    CtfHeldChunk *held;
    const CtfEvent *event;
} Item;

typedef struct Printer {
    Item items[RUN_EVENTS];
    size_t count, next;
    CtfRecord record;
    Buffer text;
} Printer;

static void release_items(Printer *printer) {
    for (size_t i = 0; i < printer->count; i++)
        ctf_release_chunk(printer->items[i].held);
    printer->count = printer->next = 0;
}

static bool start(Scan *scan, weft_error *error) {
    *(CtfMerge *)scan->shared = (CtfMerge){
        .ctf = scan->trace->reader,
        .log = &scan->problems,
        .scan = scan,
        .time =
            *(const DumpStyle *)scan->table->data == DUMP_BABELTRACE ? ctf_babeltrace_time : NULL};
    return ctf_walk_start(scan, error);
}

static Step claim(Worker *worker, weft_error *error) {
    CtfMerge *merge = worker->scan->shared;
    Printer *printer = worker->own;
    release_items(printer);
    Step step = STEP_MORE;
    for (size_t bytes = 0; printer->count < RUN_EVENTS && bytes < RUN_BYTES &&
                           (step = ctf_merge_next(merge, error)) == STEP_MORE;) {
        if (merge->event == merge->held->chunk.events.items)
            bytes += merge->held->chunk.bytes.size;
        merge->held->holders++;
        printer->items[printer->count++] = (Item){merge->held, merge->event};
    }
    return step == STEP_END && printer->count ? STEP_MORE : step;
}

static void print_words(Buffer *out, CtfRecord *record, int64_t ts) {
    if (ts != UNKNOWN) {
        print_int(out, ts);
        buffer_add_char(out, ' ');
    }
    buffer_add_text(out, record->class->name->shown);
    ctf_print_pairs(out, record, 0, record->class->member_count, CTF_AS_WORDS);
    buffer_add_char(out, '\n');
}

static void print_object(Buffer *out, CtfRecord *record, int64_t ts) {
    buffer_add_char(out, '{');
    if (ts != UNKNOWN) {
        buffer_add_string(out, "\"ts\":");
        print_int(out, ts);
        buffer_add_char(out, ',');
    }
    buffer_add_string(out, "\"name\":");
    buffer_add_text(out, record->class->name->quoted);
    buffer_add_string(out, ",\"packet\":{");
    ctf_print_pairs(out, record, 0, record->class->first_context, CTF_AS_JSON);
    buffer_add_string(out, "},\"fields\":");
    ctf_print_json_fields(out, record);
    buffer_add_string(out, "}\n");
}

static Step fill(Worker *worker, Batch *batch, weft_error *error) {
    Scan *scan = worker->scan;
    DumpStyle style = *(const DumpStyle *)scan->table->data;
    Printer *printer = worker->own;
    CtfRecord *record = &printer->record;
    if (!record->values && !ctf_record_init(record, scan->trace->reader, error))
        return STEP_FAILED;
    for (printer->text.size = 0;
         printer->next < printer->count && printer->text.size < ROW_BYTES;) {
        Item item = printer->items[printer->next++];
        ctf_record_read(record, &item.held->chunk, item.event);
        if (style == DUMP_BABELTRACE)
            ctf_print_babeltrace(&printer->text, record, item.event->cycles);
        else
            (style == DUMP_JSONL ? print_object : print_words)(&printer->text, record,
                                                               ctf_event_ts(item.event));
        if (record->has_bad_text)
            ctf_report_bad_text(record, &item.held->chunk, item.event, &scan->problems);
    }
    put_text(batch, 0, buffer_text(&printer->text));
    batch->rows = 1;
    batch->failed |= printer->text.failed || record->room.failed;
    return printer->next < printer->count ? STEP_MORE : STEP_END;
}

static void leave(Worker *worker) {
    Printer *printer = worker->own;
    release_items(printer);
    ctf_record_free(&printer->record);
    buffer_free(&printer->text);
}

static void finish(Scan *scan) {
    ctf_merge_close(scan->shared);
}

static bool write_lines(void *context, const Batch *batch, weft_error *error) {
    Sink *sink = context;
    buffer_add_text(&sink->buffer, batch_text(batch, 0, 0));
    return sink_drain(sink, error);
}

bool ctf_dump(Trace *trace, DumpStyle style, Sink *sink, weft_error *error) {
    static const ScanOps ops = {.shared_size = sizeof(CtfMerge),
                                .own_size = sizeof(Printer),
                                .start = start,
                                .claim = claim,
                                .fill = fill,
                                .leave = leave,
                                .finish = finish};
    ColumnDef columns[] = {COLUMN("lines", BLOB), COLUMN("trace_id", INT32)};
    Table lines = {
        .trace = trace, .columns = columns, .column_count = 2, .ops = &ops, .data = &style};
    return table_visit(&lines, (int[]){0}, 1, write_lines, sink, error);
}
