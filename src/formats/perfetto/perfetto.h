// What a Perfetto trace shows of itself, so that its packets can be copied.
#pragma once

#include "formats/format.h"

extern const Format PERFETTO_FORMAT;

// These take a trace whose format is PERFETTO_FORMAT.

// For packets_open. The trace has reported its damage already, so that needs no log.
const Input *perfetto_input(const Trace *trace);
// The id of the clock that `ts` counts.
uint32_t perfetto_clock_id(const Trace *trace);
