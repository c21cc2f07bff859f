// `flow` for GPU traces: from each host call to the device work that has its correlation id.
#pragma once

#include "timeline/tables.h"

// Needs gpu_call and gpu_op with their slice ids.
extern const ScanOps LAUNCH_FLOW_OPS;

typedef enum LaunchRole { ROLE_RUNTIME, ROLE_DRIVER, ROLE_WORK } LaunchRole;

// What a survey says of each row of gpu_call and gpu_op, in the order of those tables.
enum { LAUNCH_CORRELATION_ID, LAUNCH_SLICE_ID, LAUNCH_START, LAUNCH_PID, LAUNCH_ROLE };

// As run_pass, for a survey that also puts such rows if its batch has columns. It has them when
// the timeline expects flows, which then take no scan of gpu_call and gpu_op.
bool run_pass_with_launches(Trace *trace, const ScanOps *ops, void *result, weft_error *error);
