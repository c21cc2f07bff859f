// `flow` for GPU traces: from each host call to the device work that has its correlation id.
#pragma once

#include "timeline/tables.h"

// Needs gpu_call and gpu_op with their slice ids.
extern const ScanOps LAUNCH_FLOW_OPS;
