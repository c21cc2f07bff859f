// The one packet sequence that weft's own track events are written on.
#pragma once

#include "formats/perfetto/write/carry.h"

// Set the first three and zero the rest. Running out of memory fails `out`.
typedef struct Sequence {
    Buffer *out;
    Roster *roster;
    const Carried *carried;

    uint64_t tracks_described;
    bool has_begun, is_incremental;
    int64_t last_ts;
    Buffer name;
} Sequence;

// `fields` are those of an InternedData.
void sequence_intern(Sequence *sequence, weft_text fields);
// Before the first event. Returns what ftrace's clock reads, less the events' own.
int64_t sequence_set_clocks(Sequence *sequence, int64_t first_ts);
// Other tracks are described when their first event is written.
void sequence_describe(Sequence *sequence, Place *place);

void sequence_begin_slice(Sequence *sequence, const PlayedSlice *slice);
void sequence_end_slice(Sequence *sequence, int64_t ts, Place *place, size_t lane);
void sequence_count(Sequence *sequence, int64_t ts, Place *place, double value);
void sequence_free(Sequence *sequence);
