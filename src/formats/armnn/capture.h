// An open capture: one stream, or several joined end to end, and what the survey finds in them.
#pragma once

#include "formats/armnn/clocks.h"
#include "formats/armnn/directory.h"
#include "formats/armnn/model.h"
#include "formats/format.h"

typedef struct Stream {
    uint32_t index;
    int64_t pos; // of its metadata, or UNKNOWN if that is missing
    Metadata metadata;
    Directory directory;
    uint64_t directory_hash; // of the last one, which a sender may repeat
} Stream;

// The samples of one uid: its periodic ones, or those taken around jobs.
typedef struct Series {
    uint32_t stream;
    uint16_t uid;
    bool is_per_job;
    bool accumulates;
    double multiplier;
    int64_t pos, track_id;
    const char *name;
} Series;

// Finds the series of one stream by uid.
typedef struct SeriesIndex {
    uint32_t places[2][ARMNN_UID_COUNT]; // by is_per_job; one more than the place, or 0
    size_t first;                        // entries up to this are of earlier streams
} SeriesIndex;

// What the survey finds. A zeroed one is empty.
typedef struct Findings {
    Arena arena;
    VEC(Stream *) streams;
    VEC(Series) series; // stream by stream
    bool samples_step_back;
    int64_t sample_count, packet_count;
    Model model;
} Findings;

typedef struct Capture {
    Input input;
    ClockRecord clocks;
    Findings found;
    Table *samples, *packets, *inferences, *executions, *slices, *counters;
} Capture;

static inline int64_t pid_of(const Stream *stream) {
    return stream->pos == UNKNOWN ? UNKNOWN : (int64_t)stream->metadata.pid;
}

// How a counter's samples are to be read: "delta", "absolute" or "total".
const char *armnn_meaning_of(const Stream *stream, const Counter *counter);

bool armnn_survey(Trace *trace, weft_error *error);
void armnn_free_findings(Findings *found);
// Names the series of the latest stream from `first` on, once its directory is complete.
bool armnn_describe_series(Trace *trace, size_t first, ProblemLog *log, weft_error *error);

// Each adds its tables, and returns false when memory runs out.
bool armnn_add_listed_tables(Trace *trace);
bool armnn_add_packet_tables(Trace *trace);
bool armnn_add_span_tables(Trace *trace);
void armnn_supply_counters(Trace *trace);

bool armnn_cut(Trace *trace, Window window, Conversion *conversion, weft_error *error);
