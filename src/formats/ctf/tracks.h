// The tracks that CTF's slices lie on, beside those of threads.
#pragma once

#include "timeline/entities.h"

// Each key's `first` is given here, and a stream's `second` is its number.
enum {
    CTF_TRACK_DEVICE = ENTITY_FORMAT, // device
    CTF_TRACK_STREAM,                 // device
    CTF_TRACK_DEVICE_OVERHEAD,        // device
    CTF_TRACK_HOST_OVERHEAD,          // pid, and then tid
    CTF_TRACK_MARKERS,
    CTF_TRACK_IRQ,       // CPU
    CTF_TRACK_SOFTIRQ,   // CPU
    CTF_TRACK_SYSCALLS,  // CPU, while its thread is not known
    CTF_TRACK_FUNCTIONS, // pid, where events name no thread
};

// With its type, its name and those above it.
Entity *ctf_add_track(Entities *set, EntityKey key);
