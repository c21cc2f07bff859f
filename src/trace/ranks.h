// A folder that is not itself a trace stands for the traces in it, such as one for each rank of a
// training job. So does an archive.
#pragma once

#include "trace/open.h"

// As trace_open, for a path that may be such a folder. Appends its traces in order of rank, or of
// name where they state none. What is passed over becomes a problem of the first. Call traces_close
// even on failure.
bool traces_open(const Opening *opening, const char *path, Traces *traces, weft_error *error);
// Closes each trace and frees the list.
void traces_close(Traces *traces);
// As trace_open, but an archive gives the trace that it holds. Fails if it holds several.
TraceOpener trace_open_single;
