// For each name of a range or operator, the device work whose host calls began inside it, on its
// thread. A range holds the running total of the work at its end less that at its start, so one
// sort does what would otherwise be a join on intervals.
#include "io/file.h"
#include "table/reader.h"
#include "timeline/depth.h"
#include "timeline/gpu_steps.h"

static const char *const CATEGORIES[] = {"nvtx", "user_annotation", "cpu_op"};

// In this order at one time, so that a range includes its start and not its end.
enum { POINT_BEGIN, POINT_END, POINT_WORK };

typedef union Point {
    GpuEnclosure *enclosure;
    uint64_t dur;
} Point;

typedef struct Encloser {
    const Trace *trace;
    GpuSteps *steps;
    Map pids;    // by upid
    Map callers; // by utid: the GpuThread, for those that made calls
    Buffer key;
    Sorter *points; // by thread and time
} Encloser;

static bool add_processes(void *context, const Batch *batch, weft_error *error) {
    Encloser *encloser = context;
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t upid = batch_int(batch, 0, row);
        int64_t *pid = map_put(&encloser->pids, KEY_OF(upid), sizeof *pid, NULL);
        if (!pid)
            return fail_memory(error);
        *pid = batch_int(batch, 1, row);
    }
    return true;
}

static bool add_threads(void *context, const Batch *batch, weft_error *error) {
    Encloser *encloser = context;
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t utid = batch_int(batch, 0, row), upid = batch_int(batch, 1, row);
        const int64_t *pid = map_find(&encloser->pids, KEY_OF(upid));
        GpuThread thread = {pid ? *pid : UNKNOWN, batch_int(batch, 2, row)};
        const GpuThread *caller = map_find(&encloser->steps->threads, KEY_OF(thread));
        intptr_t *kept = map_put(&encloser->callers, KEY_OF(utid), sizeof *kept, NULL);
        if (!kept)
            return fail_memory(error);
        *kept = (intptr_t)caller;
    }
    return true;
}

static GpuEnclosure *keep_enclosure(Encloser *encloser, size_t category, weft_text name) {
    Map *all = &encloser->steps->enclosures;
    Buffer *key = &encloser->key;
    bool is_new;
    key->size = 0;
    buffer_add_char(key, (char)(2 * category + !name.data));
    buffer_add_text(key, name);
    GpuEnclosure *enclosure =
        key->failed ? NULL : map_put(all, buffer_text(key), sizeof *enclosure, &is_new);
    if (enclosure && is_new) {
        enclosure->category = CATEGORIES[category];
        enclosure->name = name.data ? text_after(map_key(all, map_count(all) - 1), 1) : name;
    }
    return enclosure;
}

static const int RANGE_PICKS[] = {SLICE_CATEGORY, SLICE_NAME, SLICE_UTID, SLICE_TS, SLICE_DUR};

static bool add_ranges(void *context, const Batch *batch, weft_error *error) {
    Encloser *encloser = context;
    for (size_t row = 0; row < batch->rows; row++) {
        weft_text word = batch_text(batch, 0, row);
        int64_t utid = batch_int(batch, 2, row), ts = batch_int(batch, 3, row),
                dur = batch_int(batch, 4, row);
        size_t category = word.data ? 0 : COUNT_OF(CATEGORIES);
        while (category < COUNT_OF(CATEGORIES) && !text_is(word, CATEGORIES[category]))
            category++;
        if (category == COUNT_OF(CATEGORIES) || utid == UNKNOWN || ts == UNKNOWN ||
            (dur != UNKNOWN && dur <= 0))
            continue;
        Point point = {keep_enclosure(encloser, category, batch_text(batch, 1, row))};
        if (!point.enclosure)
            return fail_memory(error);
        point.enclosure->count++;
        const intptr_t *caller = map_find(&encloser->callers, KEY_OF(utid));
        if (!caller || !*caller)
            continue;
        SortKey begin = {*caller, ts, POINT_BEGIN}, end = {*caller, slice_end(ts, dur), POINT_END};
        if (!sorter_add(encloser->points, begin, KEY_OF(point), error) ||
            !sorter_add(encloser->points, end, KEY_OF(point), error))
            return false;
    }
    return true;
}

static bool add_work(const Encloser *encloser, weft_error *error) {
    const GpuSteps *steps = encloser->steps;
    GpuStep block[256];
    for (uint64_t first = 0; first < steps->count; first += COUNT_OF(block)) {
        size_t count = MIN(COUNT_OF(block), steps->count - first);
        if (!scratch_read_at(steps->fd, first * sizeof *block, block, count * sizeof *block, error))
            return false;
        for (const GpuStep *step = block; step < block + count; step++) {
            uint64_t call_ts =
                (uint64_t)step->ts - (uint64_t)step->lead + (uint64_t)encloser->trace->offset_ns;
            Point point = {.dur = (uint64_t)step->dur};
            SortKey key = {(intptr_t)step->caller, (int64_t)call_ts, POINT_WORK};
            if (step->lead != UNKNOWN && step->dur != UNKNOWN &&
                !sorter_add(encloser->points, key, KEY_OF(point), error))
                return false;
        }
    }
    return true;
}

static bool add_up(Sorter *points, weft_error *error) {
    uint64_t operations = 0, time = 0;
    for (const SortRecord *record; sorter_next(points, &record, error);) {
        if (!record)
            return true;
        Point point;
        memcpy(&point, record->payload.data, sizeof point);
        if (record->key.third == POINT_WORK) {
            operations++;
            time += point.dur;
        } else {
            uint64_t sign = record->key.third == POINT_END ? 1 : UINT64_MAX;
            point.enclosure->operations += sign * operations;
            point.enclosure->time += sign * time;
        }
    }
    return false;
}

static bool visit(Encloser *encloser, const char *name, const int *picks, size_t count,
                  BatchVisitor *visitor, weft_error *error) {
    const Table *table = trace_table(encloser->trace, name);
    return table ? table_visit(table, picks, count, visitor, encloser, error) : fail_memory(error);
}

static bool find_enclosures(Trace *trace, weft_error *error) {
    static const int processes[] = {PROCESS_UPID, PROCESS_PID},
                     threads[] = {THREAD_UTID, THREAD_UPID, THREAD_TID};
    Encloser encloser = {.trace = trace, .steps = trace->timeline->gpu_steps};
    if (!encloser.steps->count)
        return true;
    encloser.points = sorter_open(SORTER_MEMORY / 2, error);
    bool ok = encloser.points &&
              visit(&encloser, "process", processes, COUNT_OF(processes), add_processes, error) &&
              visit(&encloser, "thread", threads, COUNT_OF(threads), add_threads, error) &&
              visit(&encloser, "slice", RANGE_PICKS, COUNT_OF(RANGE_PICKS), add_ranges, error) &&
              (!map_count(&encloser.steps->enclosures) ||
               (add_work(&encloser, error) && add_up(encloser.points, error)));
    sorter_close(encloser.points);
    map_free(&encloser.pids);
    map_free(&encloser.callers);
    buffer_free(&encloser.key);
    if (!ok)
        map_free(&encloser.steps->enclosures);
    return ok;
}

bool gpu_enclosures_find(Trace *trace, weft_error *error) {
    return gpu_steps_find(trace, error) &&
           once_run(&trace->timeline->gpu_steps->has_enclosures, find_enclosures, trace, error);
}
