// From a path to an open trace: options, unwrapping, detection.
#pragma once

#include "formats/format.h"

// As weft_trace_open. `extra` is a format from outside libweft to try first, or NULL; `progress`,
// if not NULL, replaces the trace's own. Close the result with weft_trace_close. An archive is
// not looked into: that is for traces_open.
typedef Trace *TraceOpener(const char *path, const weft_options *options, const Format *extra,
                           Progress *progress, weft_error *error);
TraceOpener trace_open;
// The first step of that: a trace with its options and no tables.
Trace *trace_begin(const char *path, const weft_options *options, Progress *progress,
                   weft_error *error);

// A way to open traces, and its arguments.
typedef struct Opening {
    TraceOpener *open;
    const weft_options *options;
    const Format *extra;
    Progress *progress;
} Opening;

// How many traces may be opened at once.
size_t opening_threads(const Opening *opening);

// False if no format, or not the one that `options` names, reads this folder as one trace.
bool folder_may_be_trace(const char *path, const weft_options *options, const Format *extra);

// Sets the head of a candidate whose input is open. `head` keeps the bytes.
bool candidate_read_head(Candidate *candidate, Buffer *head, weft_error *error);
// The format that a file is detected as, or NULL.
const Format *format_of(const Candidate *file);
