// What a replay notes for a cut: the records outside the window that those inside it need.
#include "formats/perfetto/replay.h"

void plan_keep(Replay *replay, int64_t pos) {
    replay->walk.failed |= pos && !vec_push(&replay->plan->kept, pos);
}

void plan_track(Replay *replay, const Track *track) {
    if (track->descriptor)
        replay->walk.failed |=
            !map_put(&replay->plan->used_tracks, KEY_OF(track->descriptor), 0, NULL);
}

// A compact switch makes sense only after another, so two are kept before the window.
void plan_edges(Replay *replay, Edges *edges, const KernelEvent *event) {
    Plan *plan = replay->plan;
    if (event->ts < plan->window.start) {
        edges->before[0] = event->is_compact ? edges->before[1] : 0;
        edges->before[1] = event->pos;
    } else if (event->ts >= plan->window.end && !edges->after) {
        edges->after = event->pos;
        plan->open_runs -= event->layout && plan->open_runs;
    }
}
