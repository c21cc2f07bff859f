// The tables of a Perfetto trace, and their scans. A scan is one replay: claiming a part runs it
// until it has a batch, so the consumers work side by side while other threads decode ahead.
#include "formats/perfetto/columns.h"
#include "formats/perfetto/replay.h"

static const ColumnDef NATIVE_COLUMNS[] = {
    [NATIVE_TS] = COLUMN("ts", INT64),
    [NATIVE_CPU] = COLUMN("cpu", INT32),
    [NATIVE_TID] = COLUMN("tid", INT64),
    [NATIVE_POS] = COLUMN("pos", INT64),
};
static const ColumnDef PACKET_COLUMNS[] = {
    [PACKET_TS] = COLUMN("ts", INT64),
    [PACKET_SEQUENCE] = COLUMN("sequence_id", UINT32),
    [PACKET_MACHINE] = COLUMN("machine_id", UINT32),
    [PACKET_FIELD] = COLUMN("field", UINT32),
    [PACKET_KIND] = COLUMN("kind", TEXT),
    [PACKET_SIZE] = COLUMN("bytes", INT64),
    [PACKET_PAYLOAD] = COLUMN("payload", BLOB),
    [PACKET_POS] = COLUMN("pos", INT64),
};

// What a table's scan works out. The columns listed need the survey's entities.
typedef struct Subject {
    RowKind kind;
    unsigned goals;
    unsigned id_columns;
    const Layout *layout;
} Subject;

static Subject EVENTS = {ROW_EVENT, GOAL_EVENTS, 1 << EVENT_PID, NULL},
               RUNS = {ROW_RUN, GOAL_RUNS, 1 << RUN_UTID, NULL},
               PMU = {ROW_PMU, GOAL_PMU, 1 << PMU_UTID | 1 << PMU_COMM, NULL},
               SLICES = {ROW_SLICE, GOAL_SLICES, 1 << SLICE_TRACK_ID | 1 << SLICE_UTID, NULL},
               COUNTERS = {ROW_COUNTER, GOAL_COUNTERS, 1 << COUNTER_TRACK_ID, NULL},
               FLOWS = {ROW_FLOW, GOAL_SLICES | GOAL_FLOWS, 0, NULL},
               PACKETS = {ROW_PACKET, GOAL_PACKETS, 0, NULL};

static bool start(Scan *scan, weft_error *error) {
    const Subject *subject = scan->table->data;
    unsigned goals = subject->goals;
    for (unsigned columns = subject->id_columns; columns; columns &= columns - 1)
        goals |= scan_wants(scan, __builtin_ctz(columns)) ? GOAL_IDS : 0;
    if (subject->kind == ROW_SLICE && scan_wants(scan, SLICE_ARGS))
        goals |= GOAL_ARGS;
    if (goals & GOAL_IDS && !trace_survey(scan->trace, error))
        return false;
    Replay *replay = *(Replay **)scan->shared = replay_create(scan->trace, goals, &scan->problems);
    if (!replay)
        return fail_memory(error);
    replay->wanted = subject->kind;
    replay->wanted_layout = subject->layout;
    replay->scan = scan;
    replay->batch = scan_create_batch(scan);
    if (subject->layout && subject->layout->id != PF_FTRACE_SCHED_WAKING)
        replay->walk.request.detail &= subject->layout->id == PF_FTRACE_SCHED_SWITCH
                                           ? ~(unsigned)DECODE_WAKINGS
                                           : DECODE_FTRACE;
    return replay->batch ? walk_open(&replay->walk, error) : fail_memory(error);
}

static Step claim(Worker *worker, weft_error *error) {
    Replay *replay = *(Replay **)worker->scan->shared;
    Batch **held = worker->own;
    if (*held && !vec_push(&replay->spare, *held))
        return step_out_of_memory(error);
    *held = NULL;
    while (!replay->ready.count && replay->phase != PHASE_DONE)
        if (!replay_step(replay, error))
            return STEP_FAILED;
    if (!replay->ready.count)
        return STEP_END;
    *held = replay->ready.items[replay->next_ready++];
    if (replay->next_ready == replay->ready.count)
        replay->next_ready = replay->ready.count = 0;
    return STEP_MORE;
}

// The batches of one scan have the same columns, so they can trade their contents.
static Step fill(Worker *worker, Batch *batch, weft_error *error) {
    (void)error;
    Batch *held = *(Batch **)worker->own, empty = *batch;
    *batch = *held;
    *held = empty;
    return STEP_END;
}

static void leave(Worker *worker) {
    batch_destroy(*(Batch **)worker->own);
}

static void finish(Scan *scan) {
    replay_destroy(*(Replay **)scan->shared);
}

static const ScanOps OPS = {
    .shared_size = sizeof(Replay *),
    .own_size = sizeof(Batch *),
    .start = start,
    .claim = claim,
    .fill = fill,
    .leave = leave,
    .finish = finish,
};

static bool add_columns(SchemaBuilder *schema, Layout *layout, Arena *arena) {
    bool ok = schema_reserve(schema, (ColumnDef)COLUMN("trace_id", INT32));
    schema->columns.count = 0; // only its name is to be taken
    for (size_t i = 0; ok && i < COUNT_OF(NATIVE_COLUMNS); i++)
        ok = schema_reserve(schema, NATIVE_COLUMNS[i]);
    for (size_t i = 0; ok && i < layout->fields.count; i++) {
        EventField *field = &layout->fields.items[i];
        if (field->name)
            field->column = schema_merge(
                schema,
                (ColumnDef){.name = field->name, .type = field->type, .is_list = field->is_list},
                arena);
        ok = field->column >= 0;
    }
    if (ok && layout->symbol_field)
        layout->symbol_column = schema_merge(schema, (ColumnDef)COLUMN("symbol", TEXT), arena);
    return ok && layout->symbol_column >= 0;
}

// A kind that the trace lacks gets an empty table, unless another event has taken its name.
static bool add_event_table(Trace *trace, Layout *layout) {
    const char *name = arena_printf(&trace->arena, "ftrace_%s", layout->name);
    Subject *subject = arena_new(&trace->arena, Subject);
    if (!name || !subject)
        return false;
    if (!layout->count && trace_table(trace, name))
        return true;
    SchemaBuilder schema = {0};
    if (add_columns(&schema, layout, &trace->arena))
        layout->table = trace_add_table(trace, name, schema.columns.items, schema.columns.count);
    schema_free(&schema);
    if (!layout->table)
        return false;
    *subject = (Subject){ROW_NATIVE, GOAL_EVENTS, 0, layout};
    layout->table->data = subject;
    layout->table->ops = layout->count ? &OPS : NULL;
    layout->table->rows = layout->count ? UNKNOWN : 0;
    return true;
}

static bool name_events(Trace *trace, PerfettoReader *reader) {
    const Layouts *layouts = &reader->index.layouts;
    const char **names = arena_alloc(&trace->arena, layouts->all.count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < layouts->all.count; i++)
        if (layouts->all.items[i]->name && layouts->all.items[i]->count)
            names[count++] = layouts->all.items[i]->name;
    if (!count)
        return names;
    reader->event_names = names_of(names, count);
    for (size_t i = 0; i < layouts->all.count; i++)
        if (layouts->all.items[i]->name && layouts->all.items[i]->count)
            layouts->all.items[i]->code =
                names_code(&reader->event_names, layouts->all.items[i]->name);
    timeline_supply(trace, "event", &OPS, &EVENTS)->columns[EVENT_NAME].names =
        &reader->event_names;
    return true;
}

static void supply_common(Trace *trace, PerfettoReader *reader) {
    const Index *index = &reader->index;
    unsigned goals = 0;
    for (size_t i = 0; i < index->layouts.all.count; i++)
        goals |= index->layouts.all.items[i]->count
                     ? goals_of_event(index->layouts.all.items[i]->id)
                     : 0;
    reader->has_kernel_slices = goals & GOAL_SLICES;
    if (goals & GOAL_RUNS || index->has_task_states)
        timeline_supply(trace, "sched", &OPS, &RUNS);
    if (goals & GOAL_PMU)
        timeline_supply(trace, "pmu", &OPS, &PMU);
    if (goals & GOAL_COUNTERS || index->has_track_events || index->has_frequencies)
        timeline_supply(trace, "counter", &OPS, &COUNTERS);
    if (goals & GOAL_SLICES || index->has_track_events || index->has_frames) {
        timeline_supply(trace, "slice", &OPS, &SLICES);
        timeline_supply(trace, "flow", &OPS, &FLOWS);
    }
}

bool perfetto_add_tables(Trace *trace, weft_error *error) {
    PerfettoReader *reader = trace->reader;
    const Layouts *layouts = &reader->index.layouts;
    supply_common(trace, reader);
    Table *packets =
        trace_add_table(trace, "perfetto_packet", PACKET_COLUMNS, COUNT_OF(PACKET_COLUMNS));
    if (!packets || !name_events(trace, reader))
        return fail_memory(error);
    packets->ops = &OPS;
    packets->data = &PACKETS;
    // Declaring the hundreds of absent ones would take most of a fuzzer's time.
    for (int is_absent = 0; is_absent < TUNED(2, 1); is_absent++) {
        for (size_t i = 0; i < layouts->all.count; i++) {
            Layout *layout = layouts->all.items[i];
            if (layout->name && (layout->count == 0) == is_absent &&
                !add_event_table(trace, layout))
                return fail_memory(error);
        }
    }
    return true;
}
