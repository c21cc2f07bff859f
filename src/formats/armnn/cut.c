// A window of a capture, as its own packets. One pass rebuilds the timeline to learn which messages
// the window needs, and a second copies them.
#include "formats/armnn/capture.h"
#include "formats/armnn/graph.h"

typedef struct Cut {
    Keeper keeper;
    Sink *sink;
    Framer framer;
    uint32_t stream;

    Model model;
    Graph graph;

    int64_t next_kept; // position
    int64_t latest_ts; // stands for the time of what has none
    Map labels;        // the GUIDs that are declared already
    uint64_t captures_before;
} Cut;

static bool is_inside(const Cut *cut, int64_t ts) {
    return ts >= cut->keeper.window.start && ts < cut->keeper.window.end;
}

static bool finish_stream(Cut *cut, weft_error *error) {
    bool ok = !cut->graph.model || armnn_finish_graph(&cut->graph, error);
    armnn_close_graph(&cut->graph);
    armnn_free_model(&cut->model);
    cut->graph = (Graph){0};
    return ok;
}

static bool choose_messages(void *context, Packet *packet, weft_error *error) {
    Cut *cut = context;
    if (!packet)
        return finish_stream(cut, error);
    if (packet->kind != PACKET_MESSAGES)
        return true;
    if (!cut->graph.model || cut->graph.stream != packet->stream) {
        if (!finish_stream(cut, error))
            return false;
        armnn_open_graph(&cut->graph, &cut->framer, &cut->model, packet->stream);
        cut->graph.keeper = &cut->keeper;
    }
    return armnn_add_messages(&cut->graph, packet, error);
}

static bool is_kept(Cut *cut, const Message *message, int64_t pos, bool *kept, weft_error *error) {
    while (cut->next_kept < pos) {
        const SortRecord *record;
        if (!sorter_next(cut->keeper.positions, &record, error))
            return false;
        cut->next_kept = record ? record->key.first : INT64_MAX;
    }
    *kept = cut->next_kept == pos || message->kind == MESSAGE_EVENT_CLASS;
    uint64_t key[] = {cut->stream, message->guid};
    return message->kind != MESSAGE_LABEL || map_put(&cut->labels, KEY_OF(key), 0, kept) ||
           fail_memory(error);
}

static bool copy_messages(Cut *cut, const Packet *packet, Buffer *out, weft_error *error) {
    Message message = {0};
    weft_text rest = packet->body;
    for (const char *from = rest.data; take_message(&rest, packet->dialect, &message);
         from = rest.data) {
        bool kept;
        if (!is_kept(cut, &message, packet->body_pos + (from - packet->body.data), &kept, error))
            return false;
        if (kept)
            buffer_add(out, from, (size_t)(rest.data - from));
        if (message.kind == MESSAGE_EVENT)
            cut->latest_ts = (int64_t)message.ts;
    }
    if (is_inside(cut, cut->latest_ts))
        buffer_add_text(out, rest);
    return true;
}

static bool keeps_whole(Cut *cut, const Packet *packet) {
    Samples samples;
    if (CAPTURE_KINDS >> packet->kind & 1) {
        samples_of(packet, &samples);
        cut->latest_ts = (int64_t)samples.ts;
        cut->captures_before += cut->latest_ts < cut->keeper.window.start;
    } else if (packet->kind != PACKET_UNKNOWN || cut->latest_ts == UNKNOWN) {
        return true;
    }
    return is_inside(cut, cut->latest_ts);
}

// Sequence numbers are left out, or the packets that are cut away would count as lost.
static bool copy_packet(void *context, Packet *packet, weft_error *error) {
    Cut *cut = context;
    if (!packet)
        return true;
    Encoder to = {&cut->sink->buffer, packet->dialect.big_endian};
    cut->latest_ts = packet->stream == cut->stream ? cut->latest_ts : UNKNOWN;
    cut->stream = packet->stream;
    if (packet->kind != PACKET_MESSAGES && !keeps_whole(cut, packet))
        return true;
    size_t before = to.out->size, body = begin_packet(to, packet->id);
    if (packet->kind != PACKET_MESSAGES)
        buffer_add_text(to.out, packet->body);
    else if (!copy_messages(cut, packet, to.out, error))
        return false;
    end_packet(to, body);
    if (packet->kind == PACKET_MESSAGES && to.out->size == body)
        to.out->size = before;
    return sink_drain(cut->sink, error);
}

bool armnn_cut(Trace *trace, Window window, Conversion *conversion, weft_error *error) {
    const Capture *capture = trace->reader;
    Cut cut = {.keeper = {window, sorter_open(SORTER_MEMORY, error)}, .latest_ts = UNKNOWN};
    bool ok =
        cut.keeper.positions && (cut.sink = output_file(&conversion->output, error)) &&
        armnn_visit_packets(trace, &capture->input, &cut.framer, choose_messages, &cut, error) &&
        armnn_visit_packets(trace, &capture->input, &cut.framer, copy_packet, &cut, error);
    if (ok && capture->clocks.readings.count && cut.sink->final_path)
        ok = armnn_save_clocks(&capture->clocks, conversion->output.path, error);
    if (cut.captures_before)
        buffer_add_string(&conversion->notes,
                          "counters that are sent as deltas count from the window's start\n");
    armnn_close_graph(&cut.graph);
    armnn_free_model(&cut.model);
    map_free(&cut.labels);
    sorter_close(cut.keeper.positions);
    return ok;
}
