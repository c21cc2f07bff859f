// Runs as the sched_switch events that begin and end them, in ftrace bundles.
#pragma once

#include "timeline/playback.h"

#define MAX_CPUS 1024 // the trace processor refuses a file with more

// How a kernel encodes the state of a task. Readers assume the first where a trace names no kernel.
typedef enum StateCoding { STATES_BEFORE_4_8, STATES_FROM_4_8, STATES_FROM_4_14 } StateCoding;

// Set the first block and zero the rest. Running out of memory fails `out`.
typedef struct Switches {
    Buffer *out;
    uint32_t sequence;
    StateCoding states;
    int64_t to_boottime_ns; // ftrace's clock less the playback's
    bool taken[MAX_CPUS];   // by another source

    Map cpus;
    uint64_t gaps, shortened_runs, changed_states, moved_cpus, homeless_runs;
} Switches;

void switches_add(Switches *switches, const PlayedRun *run);
// Ends each CPU's last run.
void switches_finish(Switches *switches, Buffer *notes);
void switches_free(Switches *switches);
