// From a path to an open trace: options, unwrapping, detection.
#pragma once

#include "formats/format.h"

// As weft_trace_open. `extra` is a format from outside libweft to try first, or NULL; `progress`,
// if not NULL, replaces the trace's own. Close the result with weft_trace_close.
Trace *trace_open(const char *path, const weft_options *options, const Format *extra,
                  Progress *progress, weft_error *error);
