// Three sorts: calls meet their flows, then the work at the flows' ends, and then all go by time.
#include "timeline/gpu_steps.h"

#include <unistd.h>

#include "io/file.h"
#include "table/reader.h"
#include "timeline/depth.h"

// Small, because this runs in the middle of queries that have taken all the memory they may.
#define MEMORY_PER_SORT (SORTER_MEMORY / 4)

typedef struct Name {
    weft_text text; // first, so that a step's texts lead back here
    unsigned kernel_unions;
} Name;

typedef struct Call {
    int64_t ts, dur;
    const weft_text *name;
    const GpuThread *caller;
} Call;

typedef struct Work {
    int64_t ts, dur;
    const weft_text *kind, *name;
    GpuStream *stream;
} Work;

typedef struct Finder {
    const Trace *trace;
    GpuSteps *steps;
    Sorter *by_call, *by_work, *by_time;
} Finder;

// The second key of the first two sorts.
enum { CALL_FIRST, OTHER_SECOND };

// Kernels are communication or compute by their names, as in Holistic Trace Analysis.
static unsigned unions_of_kernel(weft_text name) {
    static const char *const talks[] = {"nccl", "rccl", "hccl", "hip"};
    static const char *const moves[] = {"Memcpy", "Memset", "dma"};
    unsigned unions = 1U << UNION_KERNEL | 1U << UNION_KERNEL_OR_COPY;
    bool talking = memmem(name.data, name.size, "ncclKernel", strlen("ncclKernel")) != NULL;
    for (size_t i = 0; i < COUNT_OF(talks); i++)
        talking |= text_starts_with(name, talks[i]);
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (!talking && text_starts_with(name, moves[i]))
            return unions;
    return unions | 1U << UNION_COMPUTE_OR_COMMUNICATION |
           1U << (talking ? UNION_COMMUNICATION : UNION_COMPUTE);
}

// False when memory runs out.
static bool keep_text(GpuSteps *steps, weft_text text, const weft_text **kept) {
    bool is_new = false;
    Name *name = text.data ? map_put(&steps->texts, text, sizeof *name, &is_new) : NULL;
    if (name && is_new)
        *name =
            (Name){map_key(&steps->texts, map_count(&steps->texts) - 1), unions_of_kernel(text)};
    *kept = name ? &name->text : NULL;
    return name || !text.data;
}

static GpuStream *keep_stream(GpuSteps *steps, int64_t pid, int64_t device, int64_t number) {
    int64_t key[] = {pid, device, number}, usage_key[] = {pid, device};
    GpuStream *stream = map_put(&steps->streams, KEY_OF(key), sizeof *stream, NULL);
    if (!stream || stream->usage)
        return stream;
    GpuUsage *usage = map_put(&steps->usages, KEY_OF(usage_key), sizeof *usage, NULL);
    Coverage *of_device = map_put(&steps->devices, KEY_OF(device), sizeof *of_device, NULL);
    if (!usage || !of_device)
        return NULL;
    *usage = (GpuUsage){.pid = pid, .device = device, .of_device = of_device};
    *stream = (GpuStream){.usage = usage, .number = number};
    return stream;
}

// Scans have added the alignment's offset, and the scan of gpu_step adds it again.
static int64_t own_time(const Finder *finder, int64_t ts) {
    return ts == UNKNOWN ? ts : (int64_t)((uint64_t)ts - (uint64_t)finder->trace->offset_ns);
}

static int64_t id_at(const Batch *batch, int index, size_t row) {
    int64_t id = batch_int(batch, index, row);
    return id == UNKNOWN ? id : local_id(id);
}

static bool add_flows(void *context, const Batch *batch, weft_error *error) {
    const Finder *finder = context;
    for (size_t row = 0; row < batch->rows; row++) {
        SortKey key = {id_at(batch, 0, row), OTHER_SECOND, id_at(batch, 1, row)};
        if (key.first != UNKNOWN && key.third != UNKNOWN &&
            !sorter_add(finder->by_call, key, text_of(""), error))
            return false;
    }
    return true;
}

static const int CALL_PICKS[] = {CALL_SLICE_ID, CALL_TS, CALL_DUR, CALL_NAME, CALL_PID, CALL_TID};

static bool add_calls(void *context, const Batch *batch, weft_error *error) {
    const Finder *finder = context;
    for (size_t row = 0; row < batch->rows; row++) {
        GpuThread thread = {batch_int(batch, 4, row), batch_int(batch, 5, row)};
        GpuThread *kept = map_put(&finder->steps->threads, KEY_OF(thread), sizeof thread, NULL);
        Call call = {own_time(finder, batch_int(batch, 1, row)), batch_int(batch, 2, row), NULL,
                     kept};
        if (!kept || !keep_text(finder->steps, batch_text(batch, 3, row), &call.name))
            return fail_memory(error);
        *kept = thread;
        SortKey key = {id_at(batch, 0, row), CALL_FIRST, 0};
        if (!sorter_add(finder->by_call, key, KEY_OF(call), error))
            return false;
    }
    return true;
}

static const int WORK_PICKS[] = {OP_SLICE_ID, OP_TS,  OP_DUR,    OP_KIND,
                                 OP_NAME,     OP_PID, OP_DEVICE, OP_STREAM};

static bool add_work(void *context, const Batch *batch, weft_error *error) {
    const Finder *finder = context;
    for (size_t row = 0; row < batch->rows; row++) {
        Work work = {.ts = own_time(finder, batch_int(batch, 1, row)),
                     .dur = batch_int(batch, 2, row),
                     .stream = keep_stream(finder->steps, batch_int(batch, 5, row),
                                           batch_int(batch, 6, row), batch_int(batch, 7, row))};
        if (!work.stream || !keep_text(finder->steps, batch_text(batch, 3, row), &work.kind) ||
            !keep_text(finder->steps, batch_text(batch, 4, row), &work.name))
            return fail_memory(error);
        SortKey key = {id_at(batch, 0, row), OTHER_SECOND, 0};
        if (work.ts != UNKNOWN && !sorter_add(finder->by_work, key, KEY_OF(work), error))
            return false;
    }
    return true;
}

static int64_t difference(int64_t later, int64_t earlier) {
    int64_t result;
    return earlier == UNKNOWN || __builtin_sub_overflow(later, earlier, &result) ? UNKNOWN : result;
}

// `call` is NULL if none has the record's first key.
typedef bool Joiner(const Finder *finder, const SortRecord *record, const Call *call,
                    weft_error *error);

static bool follow_flow(const Finder *finder, const SortRecord *flow, const Call *call,
                        weft_error *error) {
    return !call || sorter_add(finder->by_work, (SortKey){flow->key.third, CALL_FIRST, call->ts},
                               KEY_OF(*call), error);
}

static bool make_step(const Finder *finder, const SortRecord *record, const Call *call,
                      weft_error *error) {
    static const Call none = {.ts = UNKNOWN, .dur = UNKNOWN};
    Work work;
    memcpy(&work, record->payload.data, sizeof work);
    call = call ? call : &none;
    GpuStep step = {.ts = work.ts,
                    .dur = work.dur,
                    .slice_id = record->key.first,
                    .lead = difference(work.ts, call->ts),
                    .call_dur = call->dur,
                    .kind = work.kind,
                    .name = work.name,
                    .call_name = call->name,
                    .caller = call->caller,
                    .stream = work.stream};
    return sorter_add(finder->by_time, (SortKey){step.ts, step.slice_id, 0}, KEY_OF(step), error);
}

// Closes the sorter, whose memory and scratch file the next sort can use.
static bool join_calls(const Finder *finder, Sorter **sorter, Joiner *join, weft_error *error) {
    Call call = {0};
    int64_t id = UNKNOWN;
    const SortRecord *record;
    bool ok = sorter_next(*sorter, &record, error);
    while (ok && record) {
        if (record->key.second == CALL_FIRST) {
            id = record->key.first;
            memcpy(&call, record->payload.data, sizeof call);
        } else {
            ok = join(finder, record, id != UNKNOWN && id == record->key.first ? &call : NULL,
                      error);
        }
        ok = ok && sorter_next(*sorter, &record, error);
    }
    sorter_close(*sorter);
    *sorter = NULL;
    return ok;
}

// Returns the hole that the interval leaves before it.
static int64_t cover(Coverage *coverage, int64_t start, int64_t end) {
    int64_t reached = coverage->has_begun ? coverage->reached : start;
    if (end > reached)
        coverage->length += (uint64_t)end - (uint64_t)MAX(start, reached);
    coverage->has_begun = true;
    coverage->reached = MAX(reached, end);
    return start > reached ? difference(start, reached) : 0;
}

static unsigned unions_of(const GpuStep *step) {
    if (step->kind && text_is(*step->kind, "kernel"))
        return step->name ? ((const Name *)step->name)->kernel_unions
                          : unions_of_kernel(text_of(""));
    bool is_copy = step->kind && text_is(*step->kind, "memcpy");
    return is_copy ? 1U << UNION_COPY | 1U << UNION_KERNEL_OR_COPY : 0;
}

static void take_step(GpuStep *step) {
    GpuUsage *usage = step->stream->usage;
    int64_t end = slice_end(step->ts, MAX(step->dur, 0));
    if (!usage->unions[UNION_ALL].has_begun)
        usage->first_ts = step->ts;
    step->stream_gap = cover(&step->stream->busy, step->ts, end);
    step->device_gap = cover(usage->of_device, step->ts, end);
    step->gap = cover(&usage->unions[UNION_ALL], step->ts, end);
    unsigned unions = unions_of(step);
    for (int i = 0; i < UNION_COUNT; i++)
        if (unions >> i & 1)
            cover(&usage->unions[i], step->ts, end);
}

static bool store_steps(GpuSteps *steps, const GpuStep *block, size_t count, weft_error *error) {
    if (!steps->count && !scratch_open(&steps->fd, error))
        return false;
    steps->count += count;
    return scratch_write(steps->fd, block, count * sizeof *block, error);
}

static bool sweep(const Finder *finder, weft_error *error) {
    GpuStep block[256];
    size_t count = 0;
    for (const SortRecord *record; sorter_next(finder->by_time, &record, error);) {
        if (!record)
            return !count || store_steps(finder->steps, block, count, error);
        memcpy(&block[count], record->payload.data, sizeof *block);
        take_step(&block[count++]);
        if (count == COUNT_OF(block) && !store_steps(finder->steps, block, count, error))
            break;
        count %= COUNT_OF(block);
    }
    return false;
}

static bool find_steps(Trace *trace, weft_error *error) {
    static const int flow_picks[] = {FLOW_SLICE_OUT, FLOW_SLICE_IN};
    const Table *flows = trace_table(trace, "flow"), *calls = trace_table(trace, "gpu_call"),
                *work = trace_table(trace, "gpu_op");
    if (!flows || !calls || !work)
        return fail_memory(error);
    if (!work->ops)
        return true;
    Finder finder = {trace, trace->timeline->gpu_steps, sorter_open(MEMORY_PER_SORT, error),
                     sorter_open(MEMORY_PER_SORT, error), sorter_open(MEMORY_PER_SORT, error)};
    bool ok = finder.by_call && finder.by_work && finder.by_time &&
              table_visit(flows, flow_picks, COUNT_OF(flow_picks), add_flows, &finder, error) &&
              table_visit(calls, CALL_PICKS, COUNT_OF(CALL_PICKS), add_calls, &finder, error) &&
              join_calls(&finder, &finder.by_call, follow_flow, error) &&
              table_visit(work, WORK_PICKS, COUNT_OF(WORK_PICKS), add_work, &finder, error) &&
              join_calls(&finder, &finder.by_work, make_step, error) && sweep(&finder, error);
    sorter_close(finder.by_call);
    sorter_close(finder.by_work);
    sorter_close(finder.by_time);
    if (!ok)
        gpu_steps_free(finder.steps);
    return ok;
}

bool gpu_steps_find(Trace *trace, weft_error *error) {
    return once_run(&trace->timeline->gpu_steps->is_found, find_steps, trace, error);
}

void gpu_steps_free(GpuSteps *steps) {
    if (!steps)
        return;
    if (steps->count)
        close(steps->fd);
    steps->count = 0;
    Map *maps[] = {&steps->texts,  &steps->threads, &steps->streams,
                   &steps->usages, &steps->devices, &steps->enclosures};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}
