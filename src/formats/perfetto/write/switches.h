// Runs as the sched_switch events that begin and end them, in ftrace bundles.
#pragma once

#include "formats/perfetto/write/carry.h"

// Set the first block and zero the rest. Running out of memory fails `out`.
typedef struct Switches {
    Buffer *out;
    Roster *roster;
    const Carried *carried;
    int64_t to_boottime_ns; // ftrace's clock less the playback's

    Map cpus;
    uint64_t gaps, shortened_runs, changed_states, moved_cpus, homeless_runs;
} Switches;

void switches_add(Switches *switches, const PlayedRun *run);
// Ends each CPU's last run.
void switches_finish(Switches *switches, Buffer *notes);
void switches_free(Switches *switches);
