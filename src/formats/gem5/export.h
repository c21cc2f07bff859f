// What the writers for other simulators share.
#pragma once

#include "formats/gem5/analysis.h"

typedef struct ExportInputs {
    Gem5Settings settings;
    Gem5Kind kind; // these three are from gem5_header
    Isa isa;
    uint64_t tick_freq;
} ExportInputs;

// Fails unless exactly one input is a gem5 trace, and notes the others. `target` is for messages.
bool gem5_export_inputs(Conversion *conversion, const char *target, ExportInputs *inputs,
                        weft_error *error);
