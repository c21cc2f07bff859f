#include "formats/perfetto/replay.h"

static unsigned detail_for(unsigned goals) {
    unsigned detail = 0;
    if (goals & (GOAL_SLICES | GOAL_COUNTERS | GOAL_PACKETS))
        detail |= DECODE_TRACK_EVENTS;
    if (goals & (GOAL_EVENTS | GOAL_RUNS | GOAL_PMU | GOAL_SLICES | GOAL_COUNTERS | GOAL_PACKETS))
        detail |= DECODE_FTRACE;
    if (goals & (GOAL_EVENTS | GOAL_RUNS))
        detail |= DECODE_SWITCHES;
    return goals & GOAL_EVENTS ? detail | DECODE_WAKINGS : detail;
}

static unsigned interned_kinds_for(unsigned goals) {
    unsigned kinds = goals & (GOAL_EVENTS | GOAL_SLICES) ? 1 << INTERNED_SYMBOL : 0;
    if (goals & GOAL_SLICES)
        kinds |= 1 << INTERNED_CATEGORY | 1 << INTERNED_NAME;
    if (goals & GOAL_ARGS)
        kinds |= 1 << INTERNED_ANNOTATION_NAME | 1 << INTERNED_ANNOTATION_STRING;
    return kinds;
}

Replay *replay_create(Trace *trace, unsigned goals, ProblemLog *log) {
    Replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        return NULL;
    PerfettoReader *reader = replay->reader = trace->reader;
    replay->index = &reader->index;
    replay->goals = goals;
    replay->first_ts = INT64_MAX;
    replay->last_ts = replay->backlog.limit = UNKNOWN;
    replay->walk.trace = trace;
    replay->walk.request =
        (ChunkRequest){.input = &reader->input, .log = log, .detail = detail_for(goals)};
    replay->walk.all_clocks = &reader->index.clocks;
    replay->walk.interned_kinds = interned_kinds_for(goals);
    return replay;
}

void replay_destroy(Replay *replay) {
    if (!replay)
        return;
    walk_close(&replay->walk);
    batch_destroy(replay->batch);
    for (size_t i = replay->next_ready; i < replay->ready.count; i++)
        batch_destroy(replay->ready.items[i]);
    for (size_t i = 0; i < replay->spare.count; i++)
        batch_destroy(replay->spare.items[i]);
    for (size_t i = 0; i < map_count(&replay->cpus); i++)
        buffer_free(&((Cpu *)map_value(&replay->cpus, i))->comm);
    for (size_t i = 0; i < map_count(&replay->keyed); i++)
        stack_free(&((Keyed *)map_value(&replay->keyed, i))->stack);
    vec_free(&replay->ready);
    vec_free(&replay->spare);
    free(replay->layout_rows);
    map_free(&replay->unread_packets);
    backlog_free(&replay->backlog);
    map_free(&replay->cpus);
    map_free(&replay->keyed);
    sorter_close(replay->flow_points);
    Buffer *buffers[] = {&replay->name, &replay->category, &replay->args, &replay->flows,
                         &replay->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    tracks_free(&replay->tracks);
    free(replay);
}

void replace_batch(Replay *replay) {
    Batch *next = replay->spare.count ? replay->spare.items[--replay->spare.count]
                                      : scan_create_batch(replay->scan);
    if (next && vec_push(&replay->ready, replay->batch)) {
        replay->batch = next;
    } else {
        batch_destroy(next);
        replay->walk.failed = true;
    }
    batch_clear(replay->batch);
}

void report_invalid_utf8(Replay *replay, int64_t pos) {
    replay_report(replay, &PROBLEM_INVALID_UTF8, pos, 1,
                  "text is not valid UTF-8, so U+FFFD stands for some of its bytes");
}

void add_counter(Replay *replay, Track *track, int64_t ts, int64_t pos, double value) {
    track->is_used = true;
    widen_span(replay, ts);
    if (replay->plan && pos && ts < replay->plan->window.start &&
        (!track->last_pos || ts >= track->last_ts)) {
        track->last_ts = ts;
        track->last_pos = pos;
    }
    Batch *batch = begin_row(replay, ROW_COUNTER);
    if (!batch)
        return;
    put_int(batch, COUNTER_TS, ts);
    if (track->entity)
        put_known(batch, COUNTER_TRACK_ID, track->entity->track_id);
    put_string(batch, COUNTER_NAME, track->name);
    put_double(batch, COUNTER_VALUE, value);
    end_row(replay, batch, pos);
}

// Returns whether the chunk is finished.
static bool read_packets(Replay *replay) {
    Walk *walk = &replay->walk;
    unsigned detail = walk->chunk->detail;
    bool wants_packets = replay->goals & GOAL_PACKETS;
    bool wants_track_events = replay->goals & (GOAL_SLICES | GOAL_COUNTERS);
    while (!replay->ready.count) {
        if (!walk_next_packet(walk))
            return true;
        uint16_t kind = walk->packet->kind;
        if (kind == PF_PACKET_TRACK_EVENT && wants_track_events)
            replay_track_event(replay);
        else if (kind == PF_PACKET_FTRACE_EVENTS && detail & DECODE_FTRACE)
            replay_bundle(replay);
        if (wants_packets || kind != PF_PACKET_TRACK_EVENT)
            replay_other_packet(replay);
    }
    return false;
}

static void read_on(Replay *replay) {
    Walk *walk = &replay->walk;
    // A scan's next chunk may be for another worker to take.
    bool pauses = replay->scan && walk->chunk && walk->next < walk->chunk->packets.count;
    if (walk->chunk && (!read_packets(replay) || pauses))
        return;
    // The index has no summary of a chunk that it did not see, should the file have changed.
    bool is_known = walk->chunk && walk->chunk->number < replay->index->chunks.count;
    int64_t limit =
        is_known ? replay->index->chunks.items[walk->chunk->number].earliest_after : UNKNOWN;
    bool drains;
    if (walk_next_chunk(walk, &replay->error) &&
        backlog_advance(&replay->backlog, walk->chunk ? MIN(limit, INT64_MAX - 1) : INT64_MAX,
                        &drains, &replay->error) &&
        drains)
        replay->phase = PHASE_DRAINING;
}

static void drain(Replay *replay) {
    while (!replay->ready.count) {
        HeldRecord *record;
        if (!backlog_next(&replay->backlog, &record, &replay->error))
            return;
        if (record) {
            release_record(replay, record);
            continue;
        }
        replay->phase = replay->walk.chunk ? PHASE_READING : PHASE_FLOWS;
        if (!replay->walk.chunk) {
            end_slices(replay);
            end_runs(replay);
        }
        return;
    }
}

static void link_flows(Replay *replay) {
    while (!replay->ready.count && replay->phase == PHASE_FLOWS)
        if (!link_next_flow(replay))
            replay->phase = PHASE_DONE;
    if (replay->phase == PHASE_DONE && replay->batch && replay->batch->rows)
        replace_batch(replay);
}

bool replay_step(Replay *replay, weft_error *error) {
    if (replay->phase == PHASE_READING)
        read_on(replay);
    else if (replay->phase == PHASE_DRAINING)
        drain(replay);
    else if (replay->phase == PHASE_FLOWS)
        link_flows(replay);
    bool failed = replay->walk.failed || replay->name.failed || replay->category.failed ||
                  replay->args.failed || replay->flows.failed || replay->scratch.failed;
    if (failed) // what looked like damage may only have followed from that
        problems_forget(replay->walk.request.log);
    if (replay->error.status) {
        *error = replay->error;
        return false;
    }
    return !failed || fail_memory(error);
}
