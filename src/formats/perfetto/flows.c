// Joins the slices that share a flow id. A flow need never end, so its points are sorted by id
// rather than remembered.
#include "formats/perfetto/replay.h"

typedef struct Visit {
    int64_t slice, slice_ts;
    uint64_t role;
} Visit;

void add_flow_points(Replay *replay, weft_text points, int64_t ts, const OpenSlice *slice) {
    for (size_t at = 0; at < points.size && !replay->error.status; at += sizeof(FlowPoint)) {
        FlowPoint point;
        memcpy(&point, points.data + at, sizeof point);
        Visit visit = {slice->id, slice->ts, point.role};
        if (!replay->flow_points)
            replay->flow_points = sorter_open(SORTER_MEMORY, &replay->error);
        if (replay->flow_points)
            sorter_add(replay->flow_points, (SortKey){(int64_t)point.scope, (int64_t)point.id, ts},
                       KEY_OF(visit), &replay->error);
    }
}

static void give_flow(Replay *replay, const Visit *visit) {
    Batch *batch = begin_row(replay, ROW_FLOW);
    if (!batch)
        return;
    bool goes_back = replay->flow.ts > visit->slice_ts;
    put_int(batch, FLOW_SLICE_OUT, goes_back ? visit->slice : replay->flow.slice);
    put_int(batch, FLOW_SLICE_IN, goes_back ? replay->flow.slice : visit->slice);
    end_row(replay, batch, visit->slice);
}

bool link_next_flow(Replay *replay) {
    const SortRecord *record;
    if (!replay->flow_points || !sorter_next(replay->flow_points, &record, &replay->error) ||
        !record)
        return false;
    Visit visit;
    memcpy(&visit, record->payload.data, sizeof visit);
    FlowPoint point = {(uint64_t)record->key.first, (uint64_t)record->key.second, visit.role};
    bool is_active = replay->flow.is_active && point.scope == replay->flow.point.scope &&
                     point.id == replay->flow.point.id;
    if (is_active && visit.role != FLOW_START)
        give_flow(replay, &visit);
    bool moves_here = is_active ? visit.role == FLOW_STEP || visit.role == FLOW_START_OR_STEP
                                : visit.role == FLOW_START || visit.role == FLOW_START_OR_STEP;
    if (moves_here) {
        replay->flow.slice = visit.slice;
        replay->flow.ts = visit.slice_ts;
    }
    replay->flow.point = point;
    replay->flow.is_active = moves_here || (is_active && visit.role != FLOW_FINISH);
    return true;
}
