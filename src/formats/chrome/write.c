// The Chrome JSON writer. The format has only processes and threads, so every other track, and
// every further lane of overlapping slices, is written as a thread with a tid of its own.
#include <math.h>

#include "base/number.h"
#include "codec/json_writer.h"
#include "export/collect.h"
#include "export/load_tracks.h"
#include "export/losses.h"
#include "export/weft_keys.h"
#include "export/write_rows.h"
#include "formats/format.h"

#define PATH_SEPARATOR " / "
// 13 days. A double keeps the nanoseconds of twice as many.
#define MAX_PLAIN_TIME (INT64_C(1) << 50)

// The members that say which lane or counter an event belongs to, printed once for all its events.
typedef struct Address {
    weft_text members;
    int64_t tid;
} Address;

typedef struct ChromeWriter {
    Sink *sink;
    JsonWriter json;
    Export export;
    Buffer name, members;   // room to print in
    VEC(Address) addresses; // a lane's or counter's tag is its index here, plus 1
    Arena arena;            // holds their texts
    Map counter_names;      // how many counters of a process have each name
    int64_t base_ns;
    uint64_t made_threads, unwritable_values;
} ChromeWriter;

// Each event starts a line.
static ALWAYS_INLINE JsonWriter *begin_event(ChromeWriter *writer, char phase) {
    JsonWriter *json = &writer->json;
    json_new_line(json);
    json_begin_object(json);
    json_raw(json_key(json, "ph"), (weft_text){(char[]){'"', phase, '"'}, 3});
    return json;
}

// In microseconds, with every digit.
static void put_time(JsonWriter *json, uint64_t ns) {
    json_uint(json, ns / 1000);
    if (ns % 1000) {
        buffer_add_char(json->out, '.');
        print_padded(json->out, ns % 1000, 3);
    }
}

static void put_ids(JsonWriter *json, int64_t pid, int64_t tid) {
    json_int(json_key(json, "pid"), pid);
    if (tid != UNKNOWN)
        json_int(json_key(json, "tid"), tid);
}

// Writes what only weft reads, unless both are UNKNOWN. See weft_keys.h.
static void put_origin(JsonWriter *json, int64_t first_lane_tid, int64_t async_id) {
    if (first_lane_tid == UNKNOWN && async_id == UNKNOWN)
        return;
    json_begin_object(json_key(json, WEFT_EVENT_KEY));
    if (first_lane_tid != UNKNOWN)
        json_int(json_key(json, "tid"), first_lane_tid);
    if (async_id != UNKNOWN)
        json_int(json_key(json, "async_id"), async_id);
    json_end_object(json);
}

// Names a process, or with a `tid` a thread, by what `writer->name` holds.
static void write_name(ChromeWriter *writer, int64_t pid, int64_t tid, int64_t first_lane_tid) {
    if (!writer->name.size)
        return;
    JsonWriter *json = begin_event(writer, 'M');
    put_ids(json, pid, tid);
    json_string(json_key(json, "name"), tid == UNKNOWN ? "process_name" : "thread_name");
    json_begin_object(json_key(json, "args"));
    json_text(json_key(json, "name"), buffer_text(&writer->name));
    json_end_object(json);
    put_origin(json, first_lane_tid, UNKNOWN);
    json_end_object(json);
}

static void add_path_part(Buffer *path, const char *name) {
    if (name && path->size)
        buffer_add_string(path, PATH_SEPARATOR);
    if (name)
        buffer_add_string(path, name);
}

// The names of a node and of those above it in its process.
static void add_path(Buffer *path, const TrackNode *node) {
    if (node->kind == NODE_TRACK)
        add_path(path, node->parent);
    if (node->kind == NODE_TRACK || node->kind == NODE_THREAD)
        add_path_part(path, node->name);
}

static void set_path(ChromeWriter *writer, const TrackNode *node) {
    writer->name.size = 0;
    add_path(&writer->name, node);
}

// Names the process on first use, which its tag remembers.
static int64_t pid_of(ChromeWriter *writer, TrackNode *node) {
    TrackNode *process = track_tree_process_of(&writer->export.tree, node);
    if (!process->tag) {
        process->tag = true;
        writer->name.size = 0;
        track_tree_print_process(&writer->export.tree, process, &writer->name);
        write_name(writer, process->number, UNKNOWN, UNKNOWN);
    }
    return process->number;
}

// Keeps what `writer->members` holds, and sets `tag` to find it again.
static Address keep_address(ChromeWriter *writer, int64_t tid, uint64_t *tag) {
    const Buffer *members = &writer->members;
    Address kept = {{arena_copy(&writer->arena, members->data, members->size), members->size}, tid};
    if (members->failed || !kept.members.data || !vec_push(&writer->addresses, kept)) {
        writer->json.out->failed = true;
        return (Address){text_of(""), tid};
    }
    *tag = writer->addresses.count;
    return kept;
}

// `first_lane_tid` is UNKNOWN for the first lane itself.
static Address lane_address(ChromeWriter *writer, TrackNode *track, size_t lane,
                            int64_t first_lane_tid) {
    uint64_t *tag = &track->lanes.lanes.items[lane].tag;
    if (*tag)
        return writer->addresses.items[*tag - 1];
    int64_t pid = pid_of(writer, track), tid = track->number;
    if (track->kind != NODE_THREAD || lane) {
        tid = id_spare(&writer->export.tree.numbers, 0);
        writer->made_threads++;
        set_path(writer, track);
        if (lane)
            buffer_printf(&writer->name, "%s(lane %zu)", writer->name.size ? " " : "", lane + 1);
        write_name(writer, pid, tid, first_lane_tid);
    }
    writer->members.size = 0;
    put_ids(&(JsonWriter){.out = &writer->members}, pid, tid);
    return keep_address(writer, tid, tag);
}

// Counters belong to a process, and differ there only by name. This sets `writer->name` to one that
// the process has not used.
static void choose_counter_name(ChromeWriter *writer, int64_t pid, const TrackNode *track) {
    Buffer *key = &writer->members;
    set_path(writer, track);
    key->size = 0;
    buffer_add(key, &pid, sizeof pid);
    buffer_add_text(key, buffer_text(&writer->name));
    uint64_t *uses = map_put(&writer->counter_names, buffer_text(key), sizeof *uses, NULL);
    writer->name.failed |= !uses;
    if (uses && ++*uses > 1)
        buffer_printf(&writer->name, " #%" PRIu64, *uses);
}

static Address counter_address(ChromeWriter *writer, TrackNode *track) {
    if (track->tag)
        return writer->addresses.items[track->tag - 1];
    int64_t pid = pid_of(writer, track);
    choose_counter_name(writer, pid, track);
    writer->members.size = 0;
    JsonWriter json = {.out = &writer->members};
    put_ids(&json, pid, UNKNOWN);
    json_text(json_key(&json, "name"), buffer_text(&writer->name));
    if (track->unit) {
        json_begin_object(json_key(&json, WEFT_EVENT_KEY));
        json_string(json_key(&json, "unit"), track->unit);
        json_end_object(&json);
    }
    return keep_address(writer, UNKNOWN, &track->tag);
}

static void encode_label(void *context, const SliceLabel *label, Buffer *out) {
    (void)context;
    JsonWriter json = {.out = out};
    if (label->category.data)
        json_text(json_key(&json, "cat"), label->category);
    if (label->name.data)
        json_text(json_key(&json, "name"), label->name);
    weft_text args = label->args.data ? text_trimmed(label->args) : text_of("");
    if (!args.size || text_is(args, "null"))
        return;
    if (args.data[0] == '{') {
        json_raw(json_key(&json, "args"), args);
        return;
    }
    json_begin_object(json_key(&json, "args"));
    json_raw(json_key(&json, "value"), args);
    json_end_object(&json);
}

static JsonWriter *begin_timed(ChromeWriter *writer, char phase, Address address, int64_t ts) {
    JsonWriter *json = begin_event(writer, phase);
    json_raw(json, address.members);
    put_time(json_key(json, "ts"), (uint64_t)(ts - writer->base_ns));
    return json;
}

static void write_flow_end(ChromeWriter *writer, Address address, int64_t first_lane_tid,
                           int64_t ts, FlowEnd end) {
    JsonWriter *json = begin_timed(writer, end.is_last ? 'f' : 's', address, ts);
    json_raw(json, text_of("\"cat\":\"flow\",\"name\":\"flow\""));
    json_uint(json_key(json, "id"), end.flow + 1);
    if (end.is_last)
        json_string(json_key(json, "bp"), "e");
    put_origin(json, first_lane_tid, UNKNOWN);
    json_end_object(json);
}

static void begin_slice(void *context, const OutputSlice *slice) {
    ChromeWriter *writer = context;
    Address address = lane_address(writer, slice->track, 0, UNKNOWN);
    int64_t first_lane_tid = slice->lane ? address.tid : UNKNOWN;
    if (slice->lane)
        address = lane_address(writer, slice->track, slice->lane, first_lane_tid);
    JsonWriter *json = &writer->json;
    if (slice->end == NO_END) {
        begin_timed(writer, 'B', address, slice->ts);
    } else if (slice->end == slice->ts && !slice->flow_count) { // a flow cannot bind to an "i"
        begin_timed(writer, 'i', address, slice->ts);
        json_string(json_key(json, "s"), "t");
    } else {
        begin_timed(writer, 'X', address, slice->ts);
        put_time(json_key(json, "dur"), (uint64_t)(slice->end - slice->ts));
    }
    json_raw(json, slice->label);
    put_origin(json, first_lane_tid, slice->async_id);
    json_end_object(json);
    for (size_t i = 0; i < slice->flow_count; i++)
        write_flow_end(writer, address, first_lane_tid, slice->ts, slice->flows[i]);
}

static void put_value(void *context, int64_t ts, TrackNode *track, double value) {
    ChromeWriter *writer = context;
    if (!isfinite(value)) {
        writer->unwritable_values++;
        return;
    }
    JsonWriter *json = begin_timed(writer, 'C', counter_address(writer, track), ts);
    json_begin_object(json_key(json, "args"));
    if (fabs(value) < 0x1p53 && value == (double)(int64_t)value)
        json_int(json_key(json, "value"), (int64_t)value);
    else
        json_double(json_key(json, "value"), value);
    json_end_object(json);
    json_end_object(json);
}

static bool drain(void *context, weft_error *error) {
    ChromeWriter *writer = context;
    bool failed = writer->name.failed || writer->export.tree.numbers.failed;
    return failed ? fail_memory(error) : sink_drain(writer->sink, error);
}

static void write_owners(ChromeWriter *writer) {
    const TrackTree *tree = &writer->export.tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        TrackNode *node = tree->nodes.items[i];
        if (node->kind == NODE_PROCESS) {
            pid_of(writer, node);
        } else if (node->kind == NODE_THREAD) {
            set_path(writer, node);
            write_name(writer, node->parent->number, node->number, UNKNOWN);
        }
    }
}

// Viewers read times as doubles, which round those since 1970 and so make neighbours overlap.
// PyTorch's answer is taken: such times count from a base.
static void start(void *context, int64_t first_ts) {
    ChromeWriter *writer = context;
    JsonWriter *json = &writer->json;
    json_begin_object(json);
    json_string(json_key(json, "displayTimeUnit"), "ns");
    if (first_ts >= MAX_PLAIN_TIME) {
        writer->base_ns = first_ts - first_ts % NS_PER_SECOND;
        json_int(json_key(json, "baseTimeNanoseconds"), writer->base_ns);
    }
    json_begin_array(json_key(json, "traceEvents"));
    write_owners(writer);
}

static const ExportOps OPS = {.encode_label = encode_label,
                              .start = start,
                              .begin_slice = begin_slice,
                              .put_value = put_value,
                              .drain = drain};

static bool end_document(JsonWriter *json, const Catalog *catalog, weft_error *error) {
    uint64_t counts[LOSS_KIND_COUNT];
    if (!losses_of_inputs(catalog, NULL, counts, error))
        return false;
    buffer_add_char(json->out, '\n');
    json_end_array(json);
    size_t written = 0;
    for (size_t i = 0; i < LOSS_KIND_COUNT; i++) {
        if (!counts[i])
            continue;
        if (!written++)
            json_begin_object(json_key(json, LOSSES_KEY));
        json_uint(json_key(json, LOSS_KINDS[i]->code), counts[i]);
    }
    if (written)
        json_end_object(json);
    json_end_object(json);
    buffer_add_char(json->out, '\n');
    return true;
}

static bool write_document(ChromeWriter *writer, Conversion *conversion, weft_error *error) {
    Export *export = &writer->export;
    export->ops = &OPS;
    export->writer = writer;
    export->tree.catalog = conversion->catalog;
    export->tree.limits = (IdLimits){.max_pid = INT32_MAX, .max_tid = INT32_MAX};
    export->tree.copied_source = NO_SOURCE;
    writer->json.out = &writer->sink->buffer;
    writer->sink->writes_behind = conversion->catalog->traces.items[0]->threads > 1;
    if (!track_tree_load(&export->tree, error) || !export_collect(export, error) ||
        !export_write_rows(export, error) ||
        !end_document(&writer->json, conversion->catalog, error) || !drain(writer, error))
        return false;
    export_add_notes(export, &conversion->notes);
    if (writer->base_ns)
        buffer_printf(&conversion->notes,
                      "times count from baseTimeNanoseconds, %" PRId64
                      ", which weft adds back and most viewers do not\n",
                      writer->base_ns);
    note_count(&conversion->notes, writer->made_threads,
               "tracks and lanes of overlapping slices written as threads");
    note_count(&conversion->notes, writer->unwritable_values,
               "counter values left out, since JSON has no NaN or infinity");
    return true;
}

static bool write_chrome(Conversion *conversion, weft_error *error) {
    ChromeWriter writer = {.sink = output_file(&conversion->output, error)};
    bool ok = writer.sink && write_document(&writer, conversion, error);
    export_free(&writer.export);
    buffer_free(&writer.name);
    buffer_free(&writer.members);
    arena_free(&writer.arena);
    map_free(&writer.counter_names);
    vec_free(&writer.addresses);
    return ok;
}

static const char *const SUFFIXES[] = {".json", NULL};

const Writer CHROME_WRITER = {
    .name = "chrome",
    .suffixes = SUFFIXES,
    .tables = EXPORTED_TABLES,
    .write = write_chrome,
};
