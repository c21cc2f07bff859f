// A table's rows as lines of text.
#pragma once

#include "io/sink.h"
#include "table/trace.h"

// One JSON object a line, or NAME=VALUE pairs. Neither shows NULLs or trace_id.
bool table_print(const Table *table, bool as_json, Sink *sink, weft_error *error);
