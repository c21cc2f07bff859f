// The one replay that works out everything: entities, row counts, the span and all problems.
#include "formats/perfetto/replay.h"

#define EVERY_GOAL                                                                                 \
    (GOAL_EVENTS | GOAL_RUNS | GOAL_PMU | GOAL_SLICES | GOAL_COUNTERS | GOAL_PACKETS | GOAL_SURVEY)

static const ProblemKind SKIPPED_EVENTS = {"skipped_events", SEVERITY_WARNING};
static const ProblemKind NOT_INTERPRETED = {"not_interpreted", SEVERITY_WARNING};

static const struct {
    const ProblemKind *kind;
    const char *what;
} OMISSION_TEXTS[OMISSIONS] = {
    [OMITTED_BEFORE_START] = {&SKIPPED_EVENTS,
                              "ftrace events from before tracing started are skipped"},
    [OMITTED_BEFORE_ALL_CPUS] =
        {&SKIPPED_EVENTS,
         "ftrace events from before every CPU's data starts give no runs, slices or counters"},
    [OMITTED_BEFORE_FIRST_SWITCH] =
        {&SKIPPED_EVENTS,
         "compact scheduler events are skipped, since their CPU's thread is not yet known"},
    [OMITTED_WITHOUT_TASK] = {&SKIPPED_EVENTS, "ftrace events name no thread and are skipped"},
    [OMITTED_UNKNOWN_EVENT] = {&PROBLEM_UNKNOWN_FIELD,
                               "ftrace events are of unknown kinds and are skipped"},
    [OMITTED_TEXT] = {&NOT_INTERPRETED,
                      "trace markers are not atrace marks, and are only in `event`"},
    [OMITTED_PHASE] = {&NOT_INTERPRETED, "track events have a type or phase that gives no row"},
    [OMITTED_TYPED_ARGS] = {&NOT_INTERPRETED,
                            "track events have typed arguments, which `args` leaves out"},
    [OMITTED_END] = {&PROBLEM_UNMATCHED_END, "ends have no begin"},
};

static void report_omissions(Replay *replay) {
    for (Omission omission = 0; omission < OMISSIONS; omission++) {
        const Tally *found = &replay->omitted[omission];
        if (found->count)
            replay_report(replay, OMISSION_TEXTS[omission].kind, found->first_pos, found->count,
                          "%s", OMISSION_TEXTS[omission].what);
    }
}

static void report_unread_packets(Replay *replay) {
    Buffer *kinds = &replay->scratch;
    Tally all = {0};
    kinds->size = 0;
    for (size_t i = 0; i < map_count(&replay->unread_packets); i++) {
        const Tally *found = map_value(&replay->unread_packets, i);
        uint16_t kind;
        memcpy(&kind, map_key(&replay->unread_packets, i).data, sizeof kind);
        buffer_add_string(kinds, i ? ", " : "");
        if (packet_kind_name(kind))
            buffer_add_string(kinds, packet_kind_name(kind));
        else
            buffer_printf(kinds, "field %u", kind);
        all = (Tally){all.count + found->count, i ? all.first_pos : found->first_pos};
    }
    if (all.count)
        replay_report(replay, &NOT_INTERPRETED, all.first_pos, all.count,
                      "packets are only in perfetto_packet: %s", buffer_string(kinds));
}

static bool count_rows(Trace *trace, const Replay *replay) {
    static const char *const TABLES[ROW_KINDS] = {
        [ROW_EVENT] = "event", [ROW_RUN] = "sched",       [ROW_PMU] = "pmu",
        [ROW_SLICE] = "slice", [ROW_COUNTER] = "counter", [ROW_PACKET] = "perfetto_packet",
    };
    for (RowKind kind = 0; kind < ROW_KINDS; kind++) {
        Table *table = TABLES[kind] ? trace_table(trace, TABLES[kind]) : NULL;
        if (table)
            table->rows = (int64_t)replay->rows[kind];
        else if (TABLES[kind])
            return false;
    }
    const Layouts *layouts = &replay->index->layouts;
    for (size_t i = 0; i < layouts->all.count; i++)
        if (layouts->all.items[i]->table)
            layouts->all.items[i]->table->rows = (int64_t)replay->layout_rows[i];
    return true;
}

static bool conclude(Trace *trace, Replay *replay) {
    report_omissions(replay);
    report_unread_packets(replay);
    if (replay->first_ts > replay->last_ts)
        problems_add(replay->walk.request.log, &PROBLEM_NO_RECORDS, replay->reader->input.name,
                     UNKNOWN, 1, "the trace has no events");
    trace_widen_span(trace, replay->first_ts, replay->last_ts);
    if (count_rows(trace, replay) && tracks_publish(replay))
        return true;
    entities_free(&trace->timeline->entities);
    map_free(&replay->reader->entities);
    return false;
}

bool perfetto_survey(Trace *trace, weft_error *error) {
    ProblemLog log = PROBLEM_LOG_INIT;
    Replay *replay = replay_create(trace, EVERY_GOAL, &log);
    if (replay)
        replay->layout_rows = calloc(replay->index->layouts.all.count, sizeof(uint64_t));
    bool ok = replay && replay->layout_rows ? walk_open(&replay->walk, error) : fail_memory(error);
    while (ok && replay->phase != PHASE_DONE)
        ok = replay_step(replay, error);
    ok = ok && (conclude(trace, replay) || fail_memory(error));
    replay_destroy(replay);
    problems_absorb(&trace->found_by_scans, &log);
    problems_free(&log);
    return ok;
}

// The survey's first steps, until the index says that nothing earlier can follow.
bool perfetto_find_start(Trace *trace, int64_t *first_ts, weft_error *error) {
    ProblemLog log = PROBLEM_LOG_INIT;
    Replay *replay = replay_create(trace, EVERY_GOAL, &log);
    bool ok = replay ? walk_open(&replay->walk, error) : fail_memory(error);
    while (ok && replay->phase != PHASE_DONE &&
           (replay->phase != PHASE_READING || replay->backlog.limit < replay->first_ts))
        ok = replay_step(replay, error);
    *first_ts = ok && replay->first_ts != INT64_MAX ? replay->first_ts : UNKNOWN;
    replay_destroy(replay);
    problems_free(&log);
    return ok;
}
