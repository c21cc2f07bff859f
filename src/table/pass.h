// A scan that yields no rows: its workers gather something and add it up as they leave.
#pragma once

#include "table/scan.h"

// Runs every part, in no order, on the trace's threads. `result` becomes the table's `data`.
bool run_pass(Trace *trace, const ScanOps *ops, void *result, weft_error *error);
