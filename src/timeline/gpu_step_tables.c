#include "io/file.h"
#include "timeline/gpu_steps.h"

enum {
    STEP_TS,
    STEP_DUR,
    STEP_KIND,
    STEP_NAME,
    STEP_PID,
    STEP_DEVICE,
    STEP_STREAM,
    STEP_GAP,
    STEP_STREAM_GAP,
    STEP_DEVICE_GAP,
    STEP_LEAD,
    STEP_CALL_DUR,
    STEP_CALL_NAME,
    STEP_CALL_PID,
    STEP_CALL_TID,
    STEP_SLICE_ID
};
static const ColumnDef STEP_COLUMNS[] = {
    COLUMN("ts", INT64),
    COLUMN("dur", INT64),
    COLUMN("kind", TEXT),
    COLUMN("name", TEXT),
    COLUMN("pid", INT64),
    COLUMN("device", INT64),
    COLUMN("stream", INT64),
    COLUMN("gap_ns", INT64),
    COLUMN("stream_gap_ns", INT64),
    COLUMN("device_gap_ns", INT64),
    COLUMN("lead_ns", INT64),
    COLUMN("call_dur", INT64),
    COLUMN("call_name", TEXT),
    COLUMN("call_pid", INT64),
    COLUMN("call_tid", INT64),
    ID_COLUMN("slice_id"),
};

enum {
    USAGE_PID,
    USAGE_DEVICE,
    USAGE_SPAN,
    USAGE_BUSY,
    USAGE_COMPUTE,
    USAGE_COMMUNICATION,
    USAGE_COMMUNICATION_OVERLAP,
    USAGE_COPY,
    USAGE_COPY_OVERLAP
};
static const ColumnDef USAGE_COLUMNS[] = {
    COLUMN("pid", INT64),
    COLUMN("device", INT64),
    COLUMN("span_ns", INT64),
    COLUMN("busy_ns", INT64),
    COLUMN("compute_ns", INT64),
    COLUMN("communication_ns", INT64),
    COLUMN("communication_overlap_ns", INT64),
    COLUMN("copy_ns", INT64),
    COLUMN("copy_overlap_ns", INT64),
};

enum { ENCLOSED_CATEGORY, ENCLOSED_NAME, ENCLOSED_COUNT, ENCLOSED_OPERATIONS, ENCLOSED_TIME };
static const ColumnDef ENCLOSED_COLUMNS[] = {
    COLUMN("category", TEXT),    COLUMN("name", TEXT),    COLUMN("count", INT64),
    COLUMN("operations", INT64), COLUMN("gpu_ns", INT64),
};

static const GpuSteps *steps_of(const Scan *scan) {
    return scan->trace->timeline->gpu_steps;
}

static bool start_steps(Scan *scan, weft_error *error) {
    return gpu_steps_find(scan->trace, error);
}

static Step claim_steps(Worker *worker, weft_error *error) {
    (void)error;
    return worker->part * BATCH_ROWS < steps_of(worker->scan)->count ? STEP_MORE : STEP_END;
}

// The text is valid and lasts as long as the trace, so it needs no copy.
static void put_kept(Batch *batch, int index, const weft_text *text) {
    Column *column = batch->wanted[index];
    if (column && text) {
        column->texts[batch->rows] = *text;
        column->valid[batch->rows] = 1;
    }
}

static void put_step(Batch *batch, const GpuStep *step) {
    put_int(batch, STEP_TS, step->ts);
    put_known(batch, STEP_DUR, step->dur);
    put_kept(batch, STEP_KIND, step->kind);
    put_kept(batch, STEP_NAME, step->name);
    put_known(batch, STEP_PID, step->stream->usage->pid);
    put_known(batch, STEP_DEVICE, step->stream->usage->device);
    put_known(batch, STEP_STREAM, step->stream->number);
    put_known(batch, STEP_GAP, step->gap);
    put_known(batch, STEP_STREAM_GAP, step->stream_gap);
    put_known(batch, STEP_DEVICE_GAP, step->device_gap);
    put_known(batch, STEP_LEAD, step->lead);
    put_known(batch, STEP_CALL_DUR, step->call_dur);
    put_kept(batch, STEP_CALL_NAME, step->call_name);
    put_known(batch, STEP_CALL_PID, step->caller ? step->caller->pid : UNKNOWN);
    put_known(batch, STEP_CALL_TID, step->caller ? step->caller->tid : UNKNOWN);
    put_known(batch, STEP_SLICE_ID, step->slice_id);
}

static Step fill_steps(Worker *worker, Batch *batch, weft_error *error) {
    const GpuSteps *steps = steps_of(worker->scan);
    GpuStep *block = worker->own;
    uint64_t first = worker->part * BATCH_ROWS;
    size_t count = MIN(BATCH_ROWS, steps->count - first);
    if (!scratch_read_at(steps->fd, first * sizeof *block, block, count * sizeof *block, error))
        return STEP_FAILED;
    for (; batch->rows < count; batch->rows++)
        put_step(batch, &block[batch->rows]);
    return STEP_END;
}

static bool start_usage(Scan *scan, weft_error *error) {
    if (!gpu_steps_find(scan->trace, error))
        return false;
    scan->listed_rows = map_count(&steps_of(scan)->usages);
    return true;
}

static void put_length(Batch *batch, int index, uint64_t length) {
    if (length <= INT64_MAX)
        put_uint(batch, index, length);
}

// Two unions overlap by their lengths less the length of both together.
static bool put_usage(const Scan *scan, size_t row, Batch *batch) {
    const GpuUsage *usage = map_value(&steps_of(scan)->usages, row);
    const Coverage *unions = usage->unions;
    put_known(batch, USAGE_PID, usage->pid);
    put_known(batch, USAGE_DEVICE, usage->device);
    put_length(batch, USAGE_SPAN, (uint64_t)unions[UNION_ALL].reached - (uint64_t)usage->first_ts);
    put_length(batch, USAGE_BUSY, unions[UNION_ALL].length);
    put_length(batch, USAGE_COMPUTE, unions[UNION_COMPUTE].length);
    put_length(batch, USAGE_COMMUNICATION, unions[UNION_COMMUNICATION].length);
    put_length(batch, USAGE_COMMUNICATION_OVERLAP,
               unions[UNION_COMPUTE].length + unions[UNION_COMMUNICATION].length -
                   unions[UNION_COMPUTE_OR_COMMUNICATION].length);
    put_length(batch, USAGE_COPY, unions[UNION_COPY].length);
    put_length(batch, USAGE_COPY_OVERLAP,
               unions[UNION_KERNEL].length + unions[UNION_COPY].length -
                   unions[UNION_KERNEL_OR_COPY].length);
    return true;
}

static bool start_enclosed(Scan *scan, weft_error *error) {
    if (!gpu_enclosures_find(scan->trace, error))
        return false;
    scan->listed_rows = map_count(&steps_of(scan)->enclosures);
    return true;
}

static bool put_enclosed(const Scan *scan, size_t row, Batch *batch) {
    const GpuEnclosure *enclosure = map_value(&steps_of(scan)->enclosures, row);
    if (!enclosure->operations)
        return false;
    put_string(batch, ENCLOSED_CATEGORY, enclosure->category);
    put_text(batch, ENCLOSED_NAME, enclosure->name);
    put_uint(batch, ENCLOSED_COUNT, enclosure->count);
    put_uint(batch, ENCLOSED_OPERATIONS, enclosure->operations);
    put_length(batch, ENCLOSED_TIME, enclosure->time);
    return true;
}

static const ScanOps ENCLOSED_OPS = {.start = start_enclosed, .put_row = put_enclosed};
static const ScanOps STEP_OPS = {.own_size = BATCH_ROWS * sizeof(GpuStep),
                                 .start = start_steps,
                                 .claim = claim_steps,
                                 .fill = fill_steps};
static const ScanOps USAGE_OPS = {.start = start_usage, .put_row = put_usage};

static bool supply(Table *table, const ScanOps *ops) {
    if (table) {
        table->ops = ops;
        table->is_analysis = true;
    }
    return table != NULL;
}

bool gpu_steps_add_tables(Trace *trace) {
    GpuSteps *steps = trace->timeline->gpu_steps = arena_new(&trace->arena, GpuSteps);
    if (!steps)
        return false;
    steps->is_found = steps->has_enclosures = ONCE_INIT;
    return supply(trace_add_table(trace, "gpu_step", STEP_COLUMNS, COUNT_OF(STEP_COLUMNS)),
                  &STEP_OPS) &&
           supply(trace_add_table(trace, "gpu_usage", USAGE_COLUMNS, COUNT_OF(USAGE_COLUMNS)),
                  &USAGE_OPS) &&
           supply(
               trace_add_table(trace, "gpu_enclosed", ENCLOSED_COLUMNS, COUNT_OF(ENCLOSED_COLUMNS)),
               &ENCLOSED_OPS);
}

bool is_gpu_analysis(const Table *table) {
    return table->ops == &STEP_OPS || table->ops == &USAGE_OPS || table->ops == &ENCLOSED_OPS;
}
