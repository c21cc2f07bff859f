#include "timeline/slice_totals.h"

#include "io/sorter.h"
#include "table/reader.h"
#include "timeline/depth.h"

enum { TOTAL_NAME, TOTAL_COUNT, TOTAL_TIME, TOTAL_NESTED, TOTAL_MAX };
static const ColumnDef COLUMNS[] = {
    COLUMN("name", TEXT),       COLUMN("count", INT64),  COLUMN("total_ns", INT64),
    COLUMN("nested_ns", INT64), COLUMN("max_ns", INT64),
};

enum { PICKED_NAME, PICKED_TRACK, PICKED_TS, PICKED_DUR, PICKED_DEPTH };
static const int PICKS[] = {SLICE_NAME, SLICE_TRACK_ID, SLICE_TS, SLICE_DUR, SLICE_DEPTH};

typedef struct Total {
    int64_t count, time, nested, longest;
} Total;

// A slice as it is sorted, by track, start and depth.
typedef struct Placed {
    Total *total; // NULL if it never ended
    int64_t dur;
} Placed;

typedef struct Parent {
    Total *total;
    int64_t end, depth;
} Parent;

typedef struct Totals {
    Map by_name;
    Total unnamed;
    Sorter *slices;
    VEC(Parent) parents;
} Totals;

static void add_time(int64_t *sum, int64_t dur) {
    if (__builtin_add_overflow(*sum, dur, sum))
        *sum = dur < 0 ? INT64_MIN : INT64_MAX;
}

// NULL when memory runs out.
static Total *count_slice(Totals *totals, weft_text name, int64_t dur) {
    Total *total =
        name.data ? map_put(&totals->by_name, name, sizeof *total, NULL) : &totals->unnamed;
    if (total) {
        total->longest = total->count++ ? MAX(total->longest, dur) : dur;
        add_time(&total->time, dur);
    }
    return total;
}

static bool add_slices(void *context, const Batch *batch, weft_error *error) {
    Totals *totals = context;
    for (size_t row = 0; row < batch->rows; row++) {
        SortKey key = {batch_int(batch, PICKED_TRACK, row), batch_int(batch, PICKED_TS, row),
                       batch_int(batch, PICKED_DEPTH, row)};
        Placed slice = {NULL, batch_int(batch, PICKED_DUR, row)};
        if (slice.dur != UNKNOWN) {
            slice.total = count_slice(totals, batch_text(batch, PICKED_NAME, row), slice.dur);
            if (!slice.total)
                return fail_memory(error);
        }
        bool can_nest = key.first != UNKNOWN && key.second != UNKNOWN && key.third >= 0 &&
                        (slice.dur > 0 || slice.dur == UNKNOWN);
        if (can_nest && !sorter_add(totals->slices, key, KEY_OF(slice), error))
            return false;
    }
    return true;
}

// False when memory runs out.
static bool nest(Totals *totals, const SortRecord *record) {
    Placed slice;
    memcpy(&slice, record->payload.data, sizeof slice);
    Parent own = {slice.total, slice_end(record->key.second, slice.dur), record->key.third};
    while (totals->parents.count && vec_last(&totals->parents).depth >= own.depth)
        totals->parents.count--;
    if (!slice.total)
        return true;
    const Parent *parent = totals->parents.count ? &vec_last(&totals->parents) : NULL;
    if (parent && parent->depth == own.depth - 1 && own.end <= parent->end)
        add_time(&parent->total->nested, slice.dur);
    return vec_push(&totals->parents, own);
}

static bool nest_all(Totals *totals, weft_error *error) {
    int64_t track = UNKNOWN;
    for (const SortRecord *record; sorter_next(totals->slices, &record, error);) {
        if (!record)
            return true;
        if (record->key.first != track)
            totals->parents.count = 0;
        track = record->key.first;
        if (!nest(totals, record))
            return fail_memory(error);
    }
    return false;
}

static bool start(Scan *scan, weft_error *error) {
    Totals *totals = scan->shared;
    const Table *slices = trace_table(scan->trace, "slice");
    if (!slices)
        return fail_memory(error);
    totals->slices = sorter_open(SORTER_MEMORY, error);
    bool ok = totals->slices &&
              table_visit(slices, PICKS, COUNT_OF(PICKS), add_slices, totals, error) &&
              nest_all(totals, error);
    sorter_close(totals->slices);
    vec_free(&totals->parents);
    scan->listed_rows = map_count(&totals->by_name) + (totals->unnamed.count > 0);
    return ok;
}

static bool put_total(const Scan *scan, size_t row, Batch *batch) {
    const Totals *totals = scan->shared;
    bool is_named = row < map_count(&totals->by_name);
    const Total *total = is_named ? map_value(&totals->by_name, row) : &totals->unnamed;
    if (is_named)
        put_text(batch, TOTAL_NAME, map_key(&totals->by_name, row));
    put_int(batch, TOTAL_COUNT, total->count);
    put_int(batch, TOTAL_TIME, total->time);
    put_int(batch, TOTAL_NESTED, total->nested);
    put_int(batch, TOTAL_MAX, total->longest);
    return true;
}

static void finish(Scan *scan) {
    map_free(&((Totals *)scan->shared)->by_name);
}

static const ScanOps OPS = {
    .shared_size = sizeof(Totals), .start = start, .put_row = put_total, .finish = finish};

bool slice_totals_add_table(Trace *trace) {
    Table *table = trace_add_table(trace, "slice_total", COLUMNS, COUNT_OF(COLUMNS));
    if (table) {
        table->ops = &OPS;
        table->is_analysis = true;
    }
    return table != NULL;
}

bool is_slice_total(const Table *table) {
    return table->ops == &OPS;
}
