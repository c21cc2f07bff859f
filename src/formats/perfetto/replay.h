// A walk that interprets packets as the trace processor does, for the rows of one table, for the
// survey, or to plan a cut. Records whose meaning depends on the order of time are held back until
// the index says that nothing earlier can follow; the rest take effect where they stand.
#pragma once

#include "formats/perfetto/backlog.h"
#include "formats/perfetto/plan.h"
#include "formats/perfetto/tracks.h"

#define RECENT_FRAMES 1024

// What must be worked out.
enum {
    GOAL_EVENTS = 1 << 0,
    GOAL_RUNS = 1 << 1,
    GOAL_PMU = 1 << 2,
    GOAL_SLICES = 1 << 3,
    GOAL_COUNTERS = 1 << 4,
    GOAL_FLOWS = 1 << 5,
    GOAL_PACKETS = 1 << 6,
    GOAL_ARGS = 1 << 7,
    GOAL_IDS = 1 << 8,
    GOAL_SURVEY = 1 << 9, // names, and problems that no row depends on
    GOAL_PLAN = 1 << 10,
};

typedef enum RowKind {
    ROW_NONE,
    ROW_EVENT,
    ROW_NATIVE, // of one kind of ftrace event
    ROW_RUN,
    ROW_PMU,
    ROW_SLICE,
    ROW_COUNTER,
    ROW_FLOW,
    ROW_PACKET,
    ROW_KINDS
} RowKind;

typedef enum Action {
    ACTION_BEGIN,
    ACTION_BEGIN_ONCE, // unless one is open
    ACTION_END,
    ACTION_WHOLE,
    ACTION_FLOW,       // of the innermost slice
    ACTION_AWAIT_FLOW, // of the track's next slice
} Action;

typedef enum FlowRole {
    FLOW_START,
    FLOW_STEP,
    FLOW_START_OR_STEP,
    FLOW_ARRIVE,
    FLOW_FINISH
} FlowRole;

typedef struct FlowPoint {
    uint64_t scope, id, role;
} FlowPoint;

// What a record does to slices.
typedef struct Mark {
    int64_t ts, pos, dur;
    Track *track;           // an end that has a scope needs none
    uint64_t scope, cookie; // with a scope, they pick a stack other than the track's own
    Action action;
    Name name, category;
    weft_text args;    // members of a JSON object
    weft_text flows;   // FlowPoints
    int64_t causes[2]; // the pos of other records that it needs, or 0
} Mark;

// A stack that is picked by a cookie, or a binder transaction on its way.
typedef struct Keyed {
    Stack stack;
    bool is_live;
    bool is_reply, is_one_way;
    int64_t causes[2];
} Keyed;

// The records around a cut that a CPU's runs need.
typedef struct Edges {
    int64_t before[2], after; // each a pos, or 0
} Edges;

typedef struct Cpu {
    uint32_t machine, number;
    uint64_t kernel_version;
    bool has_task, is_running; // the task is known; its run has a known start
    int32_t tid, priority;
    int64_t since;
    Buffer comm;
    int64_t counted_since; // or UNKNOWN
    Track *frequency, *idle, *irq, *softirq;
    Edges switches, counters;
} Cpu;

// An ftrace event, or a packet that stands for one.
typedef struct KernelEvent {
    int64_t ts, pos;
    Cpu *cpu;
    const Layout *layout;
    weft_text payload; // as in RawEvent, like what follows
    Name symbol;
    int32_t tid, priority, state;
    bool is_compact;
    const RawEvent *read; // of the current chunk, if it has a switch's fields; or NULL
} KernelEvent;

typedef enum HeldKind {
    HELD_MARK,
    HELD_EVENT,
    HELD_MEANING,
    HELD_TASK_STATE,
    HELD_BARE_BEGIN,
    HELD_BARE_END
} HeldKind;

// What the survey passes over, counted so that each sort is reported once.
typedef enum Omission {
    OMITTED_BEFORE_START,
    OMITTED_BEFORE_ALL_CPUS,
    OMITTED_BEFORE_FIRST_SWITCH,
    OMITTED_WITHOUT_TASK,
    OMITTED_UNKNOWN_EVENT,
    OMITTED_TEXT,
    OMITTED_PHASE,
    OMITTED_TYPED_ARGS,
    OMITTED_END,
    OMISSIONS
} Omission;

typedef struct Tally {
    uint64_t count;
    int64_t first_pos;
} Tally;

typedef enum Phase { PHASE_READING, PHASE_DRAINING, PHASE_FLOWS, PHASE_DONE } Phase;

struct Replay {
    Walk walk;
    PerfettoReader *reader;
    const Index *index;
    unsigned goals;
    Phase phase;
    weft_error error; // the first failure

    RowKind wanted;
    const Layout *wanted_layout;
    Scan *scan;
    Batch *batch; // being filled
    VEC(Batch *) ready, spare;
    size_t next_ready;

    uint64_t rows[ROW_KINDS], *layout_rows;
    int64_t first_ts, last_ts;
    Tally omitted[OMISSIONS];
    Map unread_packets; // Tally, by kind

    Backlog backlog;
    Map cpus, keyed;
    size_t keyed_limit;
    Sorter *flow_points;
    struct {
        FlowPoint point;
        int64_t slice, ts;
        bool is_active;
    } flow;
    Buffer name, category, args, flows, scratch;
    Plan *plan;
    uint64_t recent_frames[RECENT_FRAMES];
    Tracks tracks;
};

// The caller may change the walk's request, and then calls walk_open. NULL when memory runs out.
Replay *replay_create(Trace *trace, unsigned goals, ProblemLog *log);
// Goes on until a batch is ready, a chunk has been read, or the phase changes.
bool replay_step(Replay *replay, weft_error *error);
// Accepts NULL.
void replay_destroy(Replay *replay);

// held.c
void hold_mark(Replay *replay, const Mark *mark);
void hold_event(Replay *replay, HeldKind kind, const KernelEvent *event);
// A begin or end of which only the track matters.
void hold_bare_mark(Replay *replay, HeldKind kind, const KernelEvent *event, const Track *track);
void release_record(Replay *replay, HeldRecord *record);

// slices.c
// Returns the id of the slice that it touched, or 0.
int64_t apply_mark(Replay *replay, const Mark *mark);
// NULL if it is not there and is not to be added, or memory ran out. Valid until the next call.
Keyed *find_keyed(Replay *replay, uint64_t scope, uint64_t cookie, bool adds);
void end_slices(Replay *replay);

// flows.c
void add_flow_points(Replay *replay, weft_text points, int64_t ts, const OpenSlice *slice);
// False after the last.
bool link_next_flow(Replay *replay);

// kernel.c, atrace.c, binder.c and runs.c
void replay_bundle(Replay *replay);
void apply_event(Replay *replay, const KernelEvent *event);
void apply_meaning(Replay *replay, const KernelEvent *event);
// The goals that an ftrace event serves.
unsigned goals_of_event(uint32_t id);
void take_print(Replay *replay, const KernelEvent *event);
// For a plan. False if the event must be held whole.
bool hold_print_bare(Replay *replay, const KernelEvent *event);
void take_kernel_mark(Replay *replay, const KernelEvent *event);
void take_binder(Replay *replay, const KernelEvent *event);
Cpu *find_cpu(Replay *replay, uint32_t machine, uint32_t number);
void take_switch(Replay *replay, const KernelEvent *event);
// For a replay that needs only runs, and times on the primary clock in order. Takes the events up
// to the first that is not an ordinary switch or of no concern, and returns that one.
const RawEvent *take_ordinary_switches(Replay *replay, Cpu *cpu, const RawEvent *raw,
                                       const RawEvent *end);
void take_task_state(Replay *replay, const KernelEvent *event);
void take_hardware_counters(Replay *replay, const KernelEvent *event);
void end_runs(Replay *replay);

// event_rows.c
void put_event(Replay *replay, const KernelEvent *event, int32_t tid);
// Appends the event's fields as members of a JSON object.
void add_event_fields(Replay *replay, Buffer *out, const KernelEvent *event);

// track_events.c, annotations.c and other_packets.c
void replay_track_event(Replay *replay);
void replay_other_packet(Replay *replay);
// Appends a track event's annotations as members of a JSON object.
void add_annotations(Replay *replay, Buffer *out, weft_text event);
void add_json_key(Replay *replay, Buffer *out, weft_text key, bool is_first);
void add_json_text(Replay *replay, Buffer *out, weft_text text);

// plan.c
void plan_keep(Replay *replay, int64_t pos);
void plan_track(Replay *replay, const Track *track);
void plan_edges(Replay *replay, Edges *edges, const KernelEvent *event);

// replay.c
void add_counter(Replay *replay, Track *track, int64_t ts, int64_t pos, double value);
void replace_batch(Replay *replay);
void report_invalid_utf8(Replay *replay, int64_t pos);

#define replay_report(replay, kind, pos, count, ...)                                               \
    problems_add((replay)->walk.request.log, kind, (replay)->reader->input.name,                   \
                 pf_index_offset((replay)->index, pos), count, __VA_ARGS__)

static inline void tally(Tally *tally, int64_t pos) {
    tally->first_pos = tally->count++ ? MIN(tally->first_pos, pos) : pos;
}

// Sets all but the track and the action. Field by field, since compilers clear a struct of this
// size with a slow string instruction.
static ALWAYS_INLINE void mark_start(Mark *mark, int64_t ts, int64_t pos) {
    mark->ts = ts;
    mark->pos = pos;
    mark->dur = mark->causes[0] = mark->causes[1] = 0;
    mark->scope = mark->cookie = 0;
    mark->name = mark->category = (Name){0};
    mark->args = mark->flows = (weft_text){0};
}

static inline void widen_span(Replay *replay, int64_t ts) {
    replay->first_ts = MIN(replay->first_ts, ts);
    replay->last_ts = MAX(replay->last_ts, ts);
}

// Counts a row, and returns the batch to put it in if such rows are wanted.
static inline Batch *begin_row(Replay *replay, RowKind kind) {
    replay->rows[kind]++;
    return kind == replay->wanted ? replay->batch : NULL;
}

static inline void end_row(Replay *replay, Batch *batch, int64_t pos) {
    if (UNLIKELY(batch->repaired_text)) {
        batch->repaired_text = false;
        report_invalid_utf8(replay, pos);
    }
    batch->rows++;
    if (UNLIKELY(batch_is_full(batch)))
        replace_batch(replay);
}

static inline void put_name(Batch *batch, int index, Name name) {
    Column *column = batch->wanted[index];
    if (column && name.lasts) {
        column->texts[batch->rows] = name_text(name);
        column->valid[batch->rows] = 1;
    } else {
        put_text(batch, index, name_text(name));
    }
}

static inline Track *task_track(Replay *replay, uint32_t machine, int32_t tid, int64_t ts) {
    Track *task = replay->tracks.tasks[(uint32_t)tid % RECENT_TRACKS];
    if (LIKELY(task && task->key.first == tid && task->key.machine == machine &&
               ts >= task->key.second && ts < task->until))
        return task;
    return task_track_slowly(replay, machine, tid, ts);
}

static inline Track *described_track(Replay *replay, uint32_t machine, uint64_t uuid) {
    Track *track = replay->tracks.described[uuid % RECENT_TRACKS];
    if (LIKELY(track && (uint64_t)track->key.first == uuid && track->key.machine == machine))
        return track;
    return described_track_slowly(replay, machine, uuid);
}

// The thread that an event happened in.
static inline Track *event_task(Replay *replay, const KernelEvent *event) {
    return task_track(replay, event->cpu->machine, event->tid, event->ts);
}

// Tells apart the cookies of different things. Never 0.
static inline uint64_t scope_of(weft_text name, uint64_t within) {
    uint64_t parts[] = {name.size ? hash_bytes(name) : 0, within};
    return hash_bytes(KEY_OF(parts)) | 1;
}
