#include "timeline/launches.h"

#include "table/reader.h"
#include "timeline/depth.h"
#include "timeline/flow_pairs.h"

typedef enum Role { ROLE_RUNTIME, ROLE_DRIVER, ROLE_WORK } Role;

typedef struct Activity {
    int64_t slice, pid;
    uint8_t role;
    int64_t ts; // a sorter has it in the key, and what comes before as the payload
} Activity;

#define PAYLOAD_SIZE (offsetof(Activity, role) + 1)

typedef VEC(Activity) Activities;

enum { CORRELATION, SLICE, TS, PID, API };

// By correlation id, then calls before work, then time.
static bool add_activities(void *sorter, const Batch *batch, weft_error *error) {
    for (size_t row = 0; row < batch->rows; row++) {
        Role role = ROLE_WORK;
        if (batch->column_count > API)
            role = text_is(batch_text(batch, API, row), "runtime") ? ROLE_RUNTIME : ROLE_DRIVER;
        Activity activity = {local_id(batch_int(batch, SLICE, row)), batch_int(batch, PID, row),
                             role, batch_int(batch, TS, row)};
        SortKey key = {batch_int(batch, CORRELATION, row), role == ROLE_WORK, activity.ts};
        if (key.first != UNKNOWN &&
            !sorter_add(sorter, key, (weft_text){(const char *)&activity, PAYLOAD_SIZE}, error))
            return false;
    }
    return true;
}

// Each process counts its own ids, so several calls may share one. Work whose process is not known
// goes to the call that began last before it. Then a runtime call wins over its driver call.
static const Activity *choose_call(const Activities *calls, size_t begun, const Activity *work) {
    const Activity *chosen = NULL;
    size_t reach = MIN(calls->count, 4096); // far more than processes, and keeps this linear
    for (size_t step = 0; step < reach; step++) {
        const Activity *call = &calls->items[step < begun ? begun - 1 - step : step];
        int64_t pid = chosen ? chosen->pid : work->pid;
        if (pid != UNKNOWN && call->pid != UNKNOWN && call->pid != pid)
            continue;
        if (call->role == ROLE_RUNTIME)
            return call;
        chosen = chosen ? chosen : call;
    }
    return chosen;
}

static bool match(Sorter *activities, PairWriter *flows, weft_error *error) {
    Activities calls = {0};
    int64_t correlation = UNKNOWN;
    size_t begun = 0;
    const SortRecord *record;
    bool ok = sorter_next(activities, &record, error);
    while (ok && record) {
        Activity activity = {.ts = record->key.third};
        memcpy(&activity, record->payload.data, PAYLOAD_SIZE);
        if (record->key.first != correlation)
            calls.count = begun = 0;
        correlation = record->key.first;
        if (activity.role == ROLE_WORK) {
            while (begun < calls.count && calls.items[begun].ts <= activity.ts)
                begun++;
            const Activity *call = choose_call(&calls, begun, &activity);
            ok = !call || pair_writer_add(flows, (Pair){call->slice, activity.slice}, error);
        } else {
            ok = vec_push(&calls, activity) || fail_memory(error);
        }
        ok = ok && sorter_next(activities, &record, error);
    }
    vec_free(&calls);
    return ok;
}

static bool find_launches(Trace *trace, weft_error *error) {
    static const int call_columns[] = {CALL_CORRELATION_ID, CALL_SLICE_ID, CALL_TS, CALL_PID,
                                       CALL_API};
    static const int op_columns[] = {OP_CORRELATION_ID, OP_SLICE_ID, OP_TS, OP_PID};
    const Table *calls = trace_table(trace, "gpu_call"), *ops = trace_table(trace, "gpu_op");
    // Small, because this runs in the middle of joins that have taken all the memory they may.
    Sorter *activities = sorter_open(SORTER_MEMORY / 2, error);
    PairWriter flows = {0};
    bool ok =
        ((calls && ops) || fail_memory(error)) && activities &&
        table_visit(calls, call_columns, COUNT_OF(call_columns), add_activities, activities,
                    error) &&
        table_visit(ops, op_columns, COUNT_OF(op_columns), add_activities, activities, error) &&
        match(activities, &flows, error) &&
        pair_writer_finish(&flows, &trace->timeline->launches, error);
    sorter_close(activities);
    pair_writer_free(&flows);
    return ok;
}

static bool start(Scan *scan, weft_error *error) {
    Timeline *timeline = scan->trace->timeline;
    *(FlowPairs *)scan->shared = (FlowPairs){&timeline->launches};
    return once_run(&timeline->has_launches, find_launches, scan->trace, error);
}

const ScanOps LAUNCH_FLOW_OPS = FLOW_PAIR_OPS(start);
